#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "autoscaler/scheduling/domain_counts.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// kube-scheduler gives a pod with no spread constraint two soft ones, over hosts and zones, that
// count the other pods of its ReplicaSet or StatefulSet. Shapes do not tell owners apart, so these
// have no counters, and are counted when asked for.
class DefaultSpread {
 public:
  explicit DefaultSpread(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // Sets how crowded each of the nodes is for the pod, as PodTopologySpread's raw score. Returns
  // false instead unless the pod is spread by default, and has other replicas.
  bool Measure(const Draft& draft, PodId pod, absl::Span<const NodeId> nodes, float* crowding);

 private:
  // Where an owner's pods started.
  struct Start {
    DomainCounts by_host;
    DomainCounts by_zone;
  };
  struct Replicas {
    std::vector<PodId> pods;
    std::unique_ptr<Start> start;  // Only for an owner with too many pods to count for each.
  };
  struct Zone {
    int32_t replicas = 0;
    bool seen = false;
    float crowding = 0;
  };

  const Replicas* ReplicasOf(PodId pod);
  void SplitByOwner(ShapeId shape);
  void FindZones();
  uint32_t ZoneOf(const Draft& draft, NodeId node) const;
  void Count(const Draft& draft, const Replicas& replicas);
  void Estimate(const Draft& draft, PodId pod, absl::Span<const NodeId> nodes);

  const Snapshot& snapshot_;
  std::vector<bool> is_split_;      // By shape.
  std::vector<uint32_t> owner_of_;  // By pod. kNone if it has none that spreads it.
  std::vector<Replicas> owners_;
  std::vector<uint32_t> zone_of_;  // By registered node.
  std::vector<uint32_t> zone_of_template_;

  // For the pod at hand, and otherwise zero.
  std::vector<int32_t> on_host_;
  std::vector<Zone> zones_;      // The first is for nodes that have none.
  std::vector<NodeId> counted_;  // The nodes that `on_host_` counts pods on.
};

}  // namespace plimsoll::autoscaler
