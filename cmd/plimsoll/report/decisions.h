#pragma once

#include <string>
#include <vector>

#include "autoscaler/simulation/simulate.h"

namespace plimsoll::cli {

// The decisions as HTML, in order of time, with a count for each reason. A reason that is very
// common keeps its first and last entries only, so that it crowds out no rare one.
std::string DecisionList(const std::vector<autoscaler::SimulationResult::Decision>& decisions,
                         const char* switch_id);

}  // namespace plimsoll::cli
