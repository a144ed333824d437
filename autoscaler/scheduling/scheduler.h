#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "autoscaler/scheduling/default_spread.h"
#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/scan.h"

namespace plimsoll::autoscaler {

// Picks a node as kube-scheduler does: among a sample of those that pass the filters, the best by
// least-allocated scoring, soft and default spread, preferred affinity and soft taints. The same
// draft and pod give the same node. Not thread-safe.
class Scheduler {
 public:
  // `nodes` are the registered nodes that take pods.
  Scheduler(const Snapshot& snapshot, const std::vector<NodeId>& nodes);

  // `also` are added nodes that take pods. Returns kNone if the pod fits nowhere.
  NodeId Choose(const Draft& draft, PodId pod, absl::Span<const NodeId> also = {});

 private:
  // The nodes that a class set allows, by their seats in the RoomTable.
  struct Hosts {
    std::vector<uint32_t> seats;
    std::vector<Lanes> lanes;  // By block.
    bool any_discouraged = false;
  };
  // Nodes of one block that passed the filters.
  struct Find {
    const NodeId* nodes;
    Lanes lanes;
    const float* scores;
  };

  const Hosts& HostsAllowedBy(const Draft& draft, ClassSetId allowed);
  template <typename Sift>
  void Sample(const Draft& draft, PodId pod, const Hosts& hosts, Sift sift);
  NodeId BestByRoom() const;
  NodeId BestByAllScores(const Draft& draft, PodId pod, absl::Span<const NodeId> also);
  void MeasureSpread(const Draft& draft, const Shape& shape);
  void AddSpreadScores();
  void AddNodeAffinityScores(const Draft& draft, const Shape& shape);
  void AddPodAffinityScores(const Draft& draft, const Shape& shape);

  const Snapshot& snapshot_;
  std::vector<bool> takes_pods_;
  std::vector<uint8_t> discouraged_;  // By node: it has a PreferNoSchedule taint.
  absl::flat_hash_map<ClassSetId, Hosts> hosts_;
  DefaultSpread default_spread_;

  // For the pod at hand.
  std::vector<Find> finds_;
  std::vector<float> room_scores_;
  std::vector<NodeId> feasible_;
  std::vector<float> scores_;
  std::vector<float> raw_;  // One plugin's scores, before they are normalised.
};

}  // namespace plimsoll::autoscaler
