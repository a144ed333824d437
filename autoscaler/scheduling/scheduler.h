#pragma once

#include <cstdint>
#include <memory>
#include <vector>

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

  Hosts HostsAllowedBy(const Draft& draft, ClassSetId allowed) const;
  void ListAdded(const Draft& draft, const Shape& shape, absl::Span<const NodeId> added);
  void Sample(const Draft& draft, PodId pod, const Hosts& hosts, bool exact);
  void Sift(const Draft& draft, const Shape& shape, size_t first, bool exact);
  template <typename Passes>
  void Keep(size_t first, Passes passes);
  NodeId Best(const Draft& draft, PodId pod);
  void MeasureSpread(const Draft& draft, const Shape& shape);
  void AddNodeAffinityScores(const Draft& draft, const Shape& shape);
  void AddPodAffinityScores(const Draft& draft, const Shape& shape);

  const Snapshot& snapshot_;
  std::vector<bool> takes_pods_;
  std::vector<uint8_t> discouraged_;           // By node: it has a PreferNoSchedule taint.
  std::vector<std::unique_ptr<Hosts>> hosts_;  // By class set. Null until it is needed.
  DefaultSpread default_spread_;

  // For the pod at hand. The lists have room to spare beyond `count_`.
  size_t count_ = 0;
  std::vector<NodeId> feasible_;
  std::vector<float> scores_;
  std::vector<float> raw_;  // One plugin's scores, before they are normalised.
};

}  // namespace plimsoll::autoscaler
