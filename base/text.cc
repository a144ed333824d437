#include "base/text.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"

namespace plimsoll {
namespace {

// How many letters must be added, dropped, changed or swapped with a neighbour, ignoring case.
int EditDistance(std::string_view word, std::string_view other) {
  const std::string a = absl::AsciiStrToLower(ToAbsl(word));
  const std::string b = absl::AsciiStrToLower(ToAbsl(other));
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<int> above = row;
  std::vector<int> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = above[0] + 1;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j - 1] + (a[i - 1] != b[j - 1]), above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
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

std::string Count(int64_t number, const char* noun) {
  return absl::StrCat(number, " ", noun, number == 1 ? "" : "s");
}

std::string DidYouMean(std::string_view word) { return "; did you mean " + Quote(word) + '?'; }

std::optional<absl::Duration> ParseDuration(std::string_view text) {
  // Go also spells microseconds with the micro sign or a mu, and has no infinite duration.
  const std::string ascii = absl::StrReplaceAll(ToAbsl(text), {{"\u00b5", "u"}, {"\u03bc", "u"}});
  absl::Duration duration;
  if (!absl::ParseDuration(ascii, &duration) ||
      absl::AbsDuration(duration) > absl::Nanoseconds(std::numeric_limits<int64_t>::max())) {
    return std::nullopt;
  }
  return duration;
}

}  // namespace plimsoll
