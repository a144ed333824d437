#include "cmd/terminal/wrap.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace plimsoll::cli {

std::vector<std::string> Wrap(const std::string& text, size_t indent) {
  constexpr size_t kWidth = 100;
  std::vector<std::string> lines;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    if (lines.empty() || indent + lines.back().size() + 1 + word.size() > kWidth) {
      lines.emplace_back(word);
    } else {
      absl::StrAppend(&lines.back(), " ", word);
    }
  }
  return lines;
}

}  // namespace plimsoll::cli
