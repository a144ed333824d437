#include "base/closest_name.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"

namespace plimsoll {
namespace {

constexpr size_t kMostCandidates = 256;
constexpr double kAlikeEnough = 0.5;

bool Alike(char a, char b) {
  return a == b || (absl::ascii_isalnum(a) ? absl::ascii_tolower(a) == absl::ascii_tolower(b)
                                           : !absl::ascii_isalnum(b));
}

// The share of their letters that two names have in common at the start and at the end.
double Overlap(std::string_view a, std::string_view b) {
  const size_t shorter = std::min(a.size(), b.size());
  size_t head = 0;
  while (head < shorter && Alike(a[head], b[head])) ++head;
  size_t tail = 0;
  while (head + tail < shorter && Alike(a[a.size() - 1 - tail], b[b.size() - 1 - tail])) ++tail;
  const bool swapped = a.size() == b.size() && head + tail + 2 == shorter &&
                       a[head] == b[head + 1] && a[head + 1] == b[head];
  const size_t shared = head + tail + (swapped ? 1 : 0);
  return shorter == 0 ? 0
                      : 2 * static_cast<double>(shared) / static_cast<double>(a.size() + b.size());
}

std::string_view AfterPrefix(std::string_view name) { return name.substr(name.find('/') + 1); }

}  // namespace

std::string_view ClosestName(std::string_view name, absl::Span<const std::string_view> sorted) {
  // Of very many, such as host names, only those that sort near it are looked at.
  if (sorted.size() > kMostCandidates) {
    const size_t place = std::lower_bound(sorted.begin(), sorted.end(), name) - sorted.begin();
    const size_t first = std::max(place, kMostCandidates / 2) - kMostCandidates / 2;
    sorted = sorted.subspan(std::min(first, sorted.size() - kMostCandidates), kMostCandidates);
  }
  const std::string_view short_name = AfterPrefix(name);
  std::string_view closest;
  double best = -1;
  for (const std::string_view candidate : sorted) {
    const std::string_view short_candidate = AfterPrefix(candidate);
    const double whole = Overlap(name, candidate);
    const bool prefixed =
        short_name.size() < name.size() || short_candidate.size() < candidate.size();
    const double score = whole + 2 * (prefixed ? Overlap(short_name, short_candidate) : whole);
    if (score > best) {
      best = score;
      closest = candidate;
    }
  }
  return closest;
}

std::string_view SimilarName(std::string_view name, absl::Span<const std::string_view> sorted) {
  const std::string_view closest = ClosestName(name, sorted);
  const double overlap =
      std::max(Overlap(name, closest), Overlap(AfterPrefix(name), AfterPrefix(closest)));
  return overlap >= kAlikeEnough ? closest : "";
}

}  // namespace plimsoll
