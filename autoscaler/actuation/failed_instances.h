#pragma once

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/resizer.h"
#include "autoscaler/groups/registry/group_registry.h"

namespace plimsoll::autoscaler {

// Clears away what was asked for and will not come: instances that failed or never registered, and
// a target that has no instance behind it.
void CleanUpFailedInstances(const GroupRegistry& registry, Resizer& resizer, Cluster& cluster);

}  // namespace plimsoll::autoscaler
