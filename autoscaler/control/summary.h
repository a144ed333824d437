#pragma once

#include "autoscaler/control/scale_down_step.h"
#include "autoscaler/control/scale_up_step.h"
#include "autoscaler/control/status.h"
#include "autoscaler/groups/registry/group_registry.h"

namespace plimsoll::autoscaler {

LoopStatus Summarise(const ClusterState& state, const GroupRegistry& registry,
                     const ScaleUpStep& scale_up, const ScaleDownStep& scale_down);

}  // namespace plimsoll::autoscaler
