#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaleup/knapsack.h"

namespace plimsoll::autoscaler {

// A price below which the items cannot be packed, from a linear programme over packing patterns.
// `known_price`, which is positive, is that of some packing. Returns nothing if the solver gives
// up.
std::optional<double> LeastPackingPrice(const std::vector<Item>& items,
                                        const std::vector<Bin>& bins, double known_price);

}  // namespace plimsoll::autoscaler
