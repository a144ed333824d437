#include "plimsoll/kube/quantity.h"

#include <cmath>
#include <cstdlib>
#include <map>
#include <string>

#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {
namespace {

using kube::Quantity;

// An independent reading, in floating point, of a quantity that has no sign.
long double Estimate(const std::string& text) {
  static const std::map<std::string, long double> kUnits = {
      {"n", 1e-9L},    {"u", 1e-6L},    {"m", 1e-3L},    {"", 1},
      {"k", 1e3L},     {"M", 1e6L},     {"G", 1e9L},     {"T", 1e12L},
      {"P", 1e15L},    {"E", 1e18L},    {"Ki", 0x1p10L}, {"Mi", 0x1p20L},
      {"Gi", 0x1p30L}, {"Ti", 0x1p40L}, {"Pi", 0x1p50L}, {"Ei", 0x1p60L}};
  const std::string padded = '0' + text;
  char* unit = nullptr;
  const long double number = std::strtold(padded.c_str(), &unit);
  Expect(kUnits.contains(unit), "only Kubernetes' suffixes are accepted");
  return number * kUnits.at(unit);
}

}  // namespace

void FuzzQuantity(std::string_view input) {
  const std::optional<Quantity> quantity = Quantity::Parse(input);
  if (!quantity) return;
  Expect(Quantity::Parse(quantity->ToString()) == quantity, "the canonical form reads back");
  Quantity twice = *quantity;
  twice += *quantity;
  Expect(quantity->IsNegative() ? twice <= *quantity : twice >= *quantity, "a sum does not wrap");
  if (input.front() == '-' || input.front() == '+') return;

  const std::string text(input);
  Quantity difference = Quantity::Parse('-' + text).value();
  difference += *quantity;
  Expect(difference.IsZero(), "a minus sign negates");

  const long double estimate = std::min(Estimate(text), 0x1p63L);
  const long double excess = quantity->Value() - estimate;
  const long double error = estimate * 1e-15L;
  Expect(excess >= -error && excess <= 1 + error, "the value is the number, rounded up");
  Expect(Quantity::FromMilli(quantity->MilliValue()) <= Quantity::FromValue(quantity->Value()),
         "thousandths round less than units");
}

}  // namespace plimsoll::fuzz
