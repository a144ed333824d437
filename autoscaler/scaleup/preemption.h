#pragma once

#include <vector>

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// Names each workload whose pending pods got no place on a registered node, and could make one by
// preempting pods that are not expendable. A plan counts nodes for them, and not for their victims.
std::vector<LeftOut> FindPreemptors(const ClusterModel& model, const Draft& draft);

}  // namespace plimsoll::autoscaler
