#pragma once

#include "autoscaler/control/downsizer.h"
#include "autoscaler/control/status.h"
#include "autoscaler/control/upsizer.h"
#include "autoscaler/groups/group_registry.h"

namespace plimsoll::autoscaler {

LoopStatus Summarise(const ClusterState& state, const GroupRegistry& registry,
                     const Upsizer& upsizer, const Downsizer& downsizer);

}  // namespace plimsoll::autoscaler
