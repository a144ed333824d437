#pragma once

#include <vector>

#include "autoscaler/scaleup/packing_problem.h"

namespace plimsoll::autoscaler {

// Pod affinity by host name ties a set of pods to whichever node the first of them gets. Finds the
// demands whose pod would be such a first, and leaves them only the groups whose node holds the
// whole set. A set that no node holds is placed as far as it goes. The draft is left as it was.
void FindColocatedSets(const ClusterModel& model, Draft& draft, std::vector<Demand>& demands);

// Whether anti-affinity by host name keeps the shape's pods one to a node.
bool RepelsItself(const Topology& topology, const Shape& shape);

// Whether the demand's next pod would begin a set.
inline bool BeginsSet(const Draft& draft, const Demand& demand) {
  return demand.set_counter != kNone && draft.Counts(demand.set_counter).total() == 0;
}

// False if it would, on a node that lacks room for the rest.
bool HasRoomForSet(const Draft& draft, const Demand& demand, NodeId node);

}  // namespace plimsoll::autoscaler
