#pragma once

#include <vector>

#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler::simulation {

struct Preemption {
  NodeId node = kNone;
  std::vector<PodId> victims;
};

// As kube-scheduler chooses: the node whose highest victim has the lowest priority, and then the
// one with the fewest. `already_victim` marks the pods that are already victims. The draft is left
// as it was.
Preemption FindVictims(Draft& draft, PodId pod, const std::vector<bool>& already_victim);

}  // namespace plimsoll::autoscaler::simulation
