#pragma once

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// The share of a node that its pods request: the larger of cpu and memory, or on a GPU node the
// GPUs alone. Other DRA devices count beside those.
struct Utilization {
  bool IsLow() const { return now <= threshold; }

  double now = 0;
  double with_arrivals = 0;  // Counting the pods that the draft has placed on it.
  double threshold = 0;
};

// Whether the node would have room for the shape if it ran only its DaemonSets.
bool CouldEverTake(const Snapshot& snapshot, NodeId node, const Shape& shape);

Utilization UtilizationOf(const ClusterModel& model, const Draft& draft, NodeId node);

}  // namespace plimsoll::autoscaler
