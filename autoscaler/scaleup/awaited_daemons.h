#pragma once

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Takes the room, on each starting node, of the DaemonSet pods that it has yet to be given. Most
// are made only once the node is ready, and would find pending pods in their place.
void ReserveForAwaitedDaemons(const ClusterModel& model, Draft& draft);

}  // namespace plimsoll::autoscaler
