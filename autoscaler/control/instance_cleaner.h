#pragma once

#include "autoscaler/actuation/resizer.h"
#include "autoscaler/control/cluster.h"
#include "autoscaler/groups/group_registry.h"

namespace plimsoll::autoscaler {

// Clears away what was asked for and will not come: instances that failed or never registered, and
// a target that has no instance behind it.
void CleanUpFailedInstances(const GroupRegistry& registry, Resizer& resizer, Cluster& cluster);

}  // namespace plimsoll::autoscaler
