#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaledown/drain_rules.h"
#include "autoscaler/scaledown/drain_simulator.h"

namespace plimsoll::autoscaler {

// Checks leaving nodes once more, before each round of evictions. PodDisruptionBudgets are left to
// the API server. The model must outlive it.
class DrainCheck {
 public:
  // The `incoming` pending pods are about to take room of their own.
  // Drained nodes are taken to be gone, but for the `lingering`.
  DrainCheck(const ClusterModel& model, const std::vector<PodId>& incoming,
             const std::vector<NodeId>& lingering, const std::vector<NodeId>& closed);

  std::optional<Kept> Blocker(const std::vector<NodeId>& nodes) const;
  // Whether the pod was among the incoming, and there is no room for it.
  bool HasNoPlace(PodId pod) const { return draft_.PlaceOf(pod) == kNone; }

  // Gives the nodes' pods places, beside those that earlier calls gave. If one would have none, it
  // changes nothing and says which.
  std::optional<Kept> Move(std::vector<NodeId> nodes, EvictionOrder eviction_order);
  // Why a drain that is yet to begin would be held up with a pod pending. The pods that stay
  // pending would take what its first evictions leave of the new nodes that have `arrived`, which
  // matters if those are `reserved`.
  std::optional<Kept> Stall(const std::vector<NodeId>& nodes, const std::vector<NodeId>& arrived,
                            bool reserved);
  // A closed node takes no more pods, until it has been opened as often.
  void Close(const std::vector<NodeId>& nodes);
  void Open(const std::vector<NodeId>& nodes);

 private:
  Draft draft_;
  const PdbTracker pdbs_;
  const DrainRules drain_rules_;
  const Limits limits_;
  const Dependents dependents_;
  DrainConstraints constraints_;
  DrainSimulator simulator_;
};

}  // namespace plimsoll::autoscaler
