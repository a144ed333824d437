#pragma once

#include <cstdint>

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// The most nodes that AddNodes could add.
int64_t MostNodesAdded(const ClusterModel& model);

// Places the pending pods and those of leaving nodes, adding the upcoming nodes and any that are
// needed to the draft. Then gives requests and buffers their room. Fills in all that the plan says
// of growth, and, if `bounded`, the lower bound on its price.
void AddNodes(const ClusterModel& model, const Limits& limits, bool bounded, Draft& draft,
              Plan& plan);

}  // namespace plimsoll::autoscaler
