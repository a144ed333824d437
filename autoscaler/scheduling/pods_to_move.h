#pragma once

#include "absl/algorithm/container.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// Unlike IsIdle, it overlooks expendable pods, which fill a buffer's nodes and keep none.
inline bool HasPodsToMove(const Snapshot& snapshot, NodeId node) {
  return absl::c_any_of(snapshot.Residents(node),
                        [&](PodId pod) { return snapshot.ShapeOf(pod).NeedsNewPlace(); });
}

}  // namespace plimsoll::autoscaler
