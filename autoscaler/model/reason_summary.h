#pragma once

#include <string>
#include <vector>

#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// One line for all groups. Those that the pod would suit say what is in its way, and only if there
// are none do the others.
std::string Summarise(const std::vector<Reason>& reasons);

}  // namespace plimsoll::autoscaler
