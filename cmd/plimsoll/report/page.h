#pragma once

#include <string>
#include <vector>

#include "autoscaler/simulation/simulate.h"

namespace plimsoll::cli {

// One HTML page that has no script and loads nothing. `flags` are shown under its title.
std::string ReportPage(const autoscaler::SimulationResult& result,
                       const std::vector<std::string>& flags);

}  // namespace plimsoll::cli
