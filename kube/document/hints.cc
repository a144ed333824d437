#include "kube/document/hints.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

struct Measure {
  std::string number;
  std::string unit;  // In lower case.
};

Measure Split(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  return {std::string(number),
          absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(text.substr(number.size()))))};
}

}  // namespace

std::string IntendedQuantity(std::string_view text) {
  const Measure measure = Split(text);
  if (measure.number.empty()) return "";
  if (text.ends_with(" m")) return measure.number + 'm';
  for (const char* unit : {"cpu", "cpus", "vcpu", "vcpus", "core", "cores"}) {
    if (measure.unit == unit) return measure.number;
  }
  for (const std::string prefix : {"k", "m", "g", "t", "p"}) {
    for (const char* ending : {"", "b", "i", "ib"}) {
      if (measure.unit != prefix + ending) continue;
      return absl::StrCat(measure.number, absl::AsciiStrToUpper(prefix), "i");
    }
  }
  return "";
}

std::string IntendedDuration(std::string_view text) {
  const Measure measure = Split(text);
  double number = 0;
  if (!absl::SimpleAtod(measure.number, &number)) return "";
  for (const char* unit : {"seconds", "secs", "minutes", "mins", "hours", "hrs"}) {
    if (absl::StartsWith(unit, measure.unit)) return measure.number + unit[0];
  }
  if (absl::StartsWith("days", measure.unit)) return absl::StrCat(number * 24, "h");
  if (absl::StartsWith("weeks", measure.unit)) return absl::StrCat(number * 7 * 24, "h");
  return "";
}

}  // namespace plimsoll::kube
