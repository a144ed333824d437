#pragma once

#include <cstdint>

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/scaledown/disruption_scope.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// The most nodes that RemoveNodes could add.
int64_t MostNodesReplaced(const ClusterModel& model);

// Removes unneeded nodes, rolls nodes and consolidates, in the draft and in the plan.
void RemoveNodes(const ClusterModel& model, const Limits& limits, const DisruptionScope& scope,
                 Draft& draft, Plan& plan);

}  // namespace plimsoll::autoscaler
