#include "base/text.h"

#include <string>

#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {

void FuzzDuration(std::string_view input) {
  const std::optional<absl::Duration> duration = ParseDuration(input);
  if (!duration) return;
  Expect(input.find_first_not_of("+-.0123456789hmsun\u00b5\u03bc") == input.npos,
         "only Go's units are accepted");
  Expect(absl::AbsDuration(*duration) < absl::Hours(293 * 366 * 24), "it fits Go's type");
  Expect(ParseDuration(absl::FormatDuration(*duration)) == duration,
         "a printed duration reads back");
  if (input.front() == '-' || input.front() == '+') return;
  Expect(*duration >= absl::ZeroDuration(), "it takes a minus sign to be negative");
  Expect(ParseDuration('-' + std::string(input)) == -*duration, "a minus sign negates");
}

}  // namespace plimsoll::fuzz
