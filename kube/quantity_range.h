#pragma once

#include <cstdint>
#include <limits>

#include "plimsoll/kube/quantity.h"

namespace plimsoll::kube {

// Prices and limits on them are below this, in any currency.
inline constexpr int64_t kPriceCeiling = 1'000'000'000;

inline constexpr char kTooLarge[] = " is too large; the most is 9223372036854775807";

// Whether a parsed quantity is past 2^63 - 1. Parsing cuts one with a binary suffix down to that.
inline bool IsTooLarge(const Quantity& quantity) {
  static const Quantity kMost = Quantity::FromValue(std::numeric_limits<int64_t>::max());
  return quantity.format() == Quantity::Format::kBinary ? quantity >= kMost : quantity > kMost;
}

}  // namespace plimsoll::kube
