#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaleup/bins.h"

namespace plimsoll::autoscaler {

struct Filling {
  std::vector<double> pattern;  // By item. Empty if none beats the value to beat.
  double most_value = 0;        // No pattern is worth more.
};

// Looks for the bin's most valuable pattern of whole items among those worth more than `to_beat`,
// by branch and bound. Returns nothing if that takes too many steps. `values` is by item. Any
// `resource_values` that are not negative will do, and those of a FluidKnapsack prune most.
std::optional<Filling> FillBin(const Bin& bin, const std::vector<Item>& items,
                               const std::vector<double>& values,
                               const std::vector<double>& resource_values, double to_beat);

}  // namespace plimsoll::autoscaler
