#pragma once

#include <string>
#include <vector>

#include "autoscaler/simulation/simulate.h"

namespace plimsoll::cli {

// One HTML page that has no script and loads nothing. `flags` are shown under its title. With
// `compared`, a run with the `added` files laid over the input, it shows the two side by side.
std::string ReportPage(const autoscaler::SimulationResult& result,
                       const std::vector<std::string>& flags,
                       const autoscaler::SimulationResult* compared,
                       const std::vector<std::string>& added);

}  // namespace plimsoll::cli
