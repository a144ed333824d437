#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "autoscaler/scheduling/domain_counts.h"
#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/interner.h"

namespace plimsoll::autoscaler {

// kube-scheduler gives a pod with no spread constraint two soft ones, over hosts and zones, that
// count the other pods of its ReplicaSet or StatefulSet. Shapes do not tell owners apart, so these
// have no counters, and are counted when asked for.
class DefaultSpread {
 public:
  explicit DefaultSpread(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // Whether the pod is spread by default, and has other replicas.
  bool AppliesTo(PodId pod) { return ReplicasOf(pod) != nullptr; }
  // Sets how crowded each of the nodes is for such a pod, as PodTopologySpread's raw score.
  void Measure(const Draft& draft, PodId pod, absl::Span<const NodeId> nodes,
               std::vector<float>& crowding);

 private:
  struct Replicas {
    std::vector<PodId> pods;
    // Where they started. Only kept for an owner with too many pods to count for each.
    DomainCounts by_host;
    DomainCounts by_zone;
  };

  const Replicas* ReplicasOf(PodId pod);
  void SplitByOwner(ShapeId shape);
  uint32_t ZoneOf(const Snapshot::Row& row, uint32_t slot);
  uint32_t ZoneOf(const Draft& draft, NodeId node);
  void Count(const Draft& draft, const Replicas& replicas, int32_t delta);

  const Snapshot& snapshot_;
  std::vector<bool> is_split_;       // By shape.
  std::vector<Replicas*> replicas_;  // By pod.
  std::deque<Replicas> owners_;
  Interner<std::string_view> zones_;  // The first is for nodes that have none.
  std::vector<uint32_t> zone_of_;     // By registered node, then by template.

  // For the pod at hand, and otherwise zero.
  std::vector<int32_t> on_host_;
  std::vector<int32_t> in_zone_;
};

}  // namespace plimsoll::autoscaler
