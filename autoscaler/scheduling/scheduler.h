#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Picks a node as kube-scheduler does: among a sample of those that pass the filters, the best by
// least-allocated scoring, soft spread and soft taints. The same draft and pod give the same node.
// Not thread-safe.
class Scheduler {
 public:
  // `nodes` are the registered nodes that take pods.
  Scheduler(const Snapshot& snapshot, std::vector<NodeId> nodes);

  // `also` are added nodes that take pods. Returns kNone if the pod fits nowhere.
  NodeId Choose(const Draft& draft, PodId pod, absl::Span<const NodeId> also = {});

 private:
  struct Host {
    NodeId node;
    float per_cpu;  // Turn free amounts into points.
    float per_byte;
    bool discouraged;  // It has a PreferNoSchedule taint.
  };

  static Host HostOf(const Snapshot::Row& row, NodeId node);
  const std::vector<Host>& HostsAllowedBy(ClassSetId allowed);
  void Sample(const Draft& draft, PodId pod);
  void AddSpreadScores(const Draft& draft, const Shape& shape);

  const Snapshot& snapshot_;
  std::vector<NodeId> nodes_;
  absl::flat_hash_map<ClassSetId, std::vector<Host>> hosts_;

  // For the pod at hand.
  std::vector<Host> feasible_;
  std::vector<float> scores_;
  std::vector<float> crowding_;
};

}  // namespace plimsoll::autoscaler
