#include "base/duration.h"

#include <cstdint>
#include <limits>
#include <string>

#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace plimsoll {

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
