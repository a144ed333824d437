#pragma once

#include <vector>

#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// A plan's placements must hold on the nodes that it ends with. So when nodes and pods come or go,
// pods that were placed earlier with spread or affinity must be checked again. This finds them.
class Dependents {
 public:
  explicit Dependents(const Snapshot& snapshot);

  // The placed pods that could be affected, now that the `removed` nodes have gone with their
  // residents, the `unplaced` pods have lost their place, and the `added` nodes have come.
  std::vector<PodId> Find(const Draft& draft, const std::vector<NodeId>& removed,
                          const std::vector<PodId>& unplaced,
                          const std::vector<NodeId>& added) const;

  // Gives the pods that Find returned an order in which each passes the filters where it is.
  // Returns those for which there is none, unplaced.
  std::vector<PodId> Recheck(Draft& draft, std::vector<PodId> pods) const;

 private:
  void FindSelfContained();
  void AddUnsettled(const Draft& draft, NodeId added, size_t added_count,
                    std::vector<ShapeId>& shapes) const;

  const Snapshot& snapshot_;
  std::vector<std::vector<ShapeId>> readers_;   // By counter: those with spread or affinity on it.
  std::vector<std::vector<ShapeId>> repelled_;  // By counter.
  std::vector<std::vector<CounterId>> spread_counters_;  // By scope.
  std::vector<ShapeId> with_min_domains_;
  // By shape: each of its spread and affinity rules counts it, and no pod without that rule.
  std::vector<bool> self_contained_;
};

}  // namespace plimsoll::autoscaler
