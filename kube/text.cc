#include "kube/text.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace plimsoll {
namespace {

// Levenshtein's distance, ignoring case.
int EditDistance(std::string_view a, std::string_view b) {
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    int diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const int replace = diagonal + (absl::ascii_tolower(letter) != absl::ascii_tolower(b[j - 1]));
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(std::string_view text) {
  constexpr size_t kMaxLength = 320;  // Holds any valid name or label key.
  return absl::CHexEscape(ToAbsl(text.substr(0, kMaxLength))) +
         (text.size() > kMaxLength ? "..." : "");
}

std::string Quote(std::string_view text) { return '"' + Printable(text) + '"'; }

std::string_view NearestWord(std::string_view word, absl::Span<const std::string_view> candidates) {
  std::string_view nearest;
  int too_far = word.size() < 5 ? 2 : 3;
  for (std::string_view candidate : candidates) {
    if (std::abs(std::ssize(word) - std::ssize(candidate)) >= too_far) continue;
    if (const int distance = EditDistance(word, candidate); distance < too_far) {
      nearest = candidate;
      too_far = distance;
    }
  }
  return nearest;
}

std::string DidYouMean(std::string_view word) { return "; did you mean " + Quote(word) + '?'; }

}  // namespace plimsoll
