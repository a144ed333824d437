#pragma once

#include <vector>

#include "autoscaler/scaleup/bins.h"

namespace plimsoll::autoscaler {

// A price below which the items cannot be packed, from a linear programme over packing patterns.
// `known_price`, which is positive, is that of some packing.
double LeastPackingPrice(const std::vector<Item>& items, const std::vector<Bin>& bins,
                         double known_price);

}  // namespace plimsoll::autoscaler
