// A price as a spreadsheet shows it: "$1,234.50", "0,192 €" or "1.5E-05".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace plimsoll::kube {

struct PriceText {
  double value = 0;        // If it is ambiguous, with its one mark taken for the decimal mark.
  std::string currency;    // Empty if it has none. "$" and "USD" give the same.
  std::string sign;        // The currency as it was written.
  char mark = 0;           // The decimal mark, if it has one.
  bool ambiguous = false;  // As in 1,234, where the mark could also set off thousands.
};

// An error completes a sentence that starts with the text.
absl::StatusOr<PriceText> ParsePriceText(std::string_view text);

// As PriceText has it. Empty if the text is no sign or code of a currency.
std::string CurrencyOf(std::string_view text);

// Whether prices in that currency are written with the sign, which other currencies share.
bool SharesSign(std::string_view currency, std::string_view sign);

// With the no-break spaces and apostrophes that set off thousands made plain spaces, and none at
// its ends.
std::string WithPlainSpaces(std::string_view text);

}  // namespace plimsoll::kube
