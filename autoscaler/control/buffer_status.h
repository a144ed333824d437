#pragma once

#include "autoscaler/control/status_updates.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// Gives each CapacityBuffer of the plan its size and conditions. `plan` is null if the last stands.
void WriteBufferStatuses(const ClusterState& state, const BatchOptions& options, const Plan* plan,
                         StatusUpdates& updates);

}  // namespace plimsoll::autoscaler
