// Quantities as the integers that are counted: millicores for cpu, millionths for the price, and
// whole units for the rest.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "absl/numeric/int128.h"
#include "kube/quantity_range.h"
#include "plimsoll/kube/quantity.h"

namespace plimsoll::quota {

// Wide enough that sums of amounts, and the product of two, are exact.
using Sum = absl::int128;

// For a sum that is not negative. Every limit is below INT64_MAX, so none admits a saturated sum.
inline int64_t Saturate(Sum sum) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  return sum > kMax ? kMax : static_cast<int64_t>(sum);
}

// What a node with no known price is charged. It is above every limit on the price, so one such
// node leaves no room, and the known prices are what remains of a sum.
inline constexpr int64_t kUnknownPrice = kube::kPriceCeiling * 1'000'000;

// The reason of the Exceeded condition while a quota counts such a node.
inline constexpr char kPriceUnknown[] = "PriceUnknown";

int64_t PriceAmount(std::optional<double> price_per_hour);

// Rounds up and saturates. A negative quantity is zero.
int64_t ToAmount(std::string_view resource, const kube::Quantity& quantity);

// The suffixes follow from the resource alone, so the text is the same in whatever order nodes
// came.
kube::Quantity ToQuantity(std::string_view resource, int64_t amount);

}  // namespace plimsoll::quota
