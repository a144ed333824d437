// The check of each drain before each round of its evictions, and before its node is deleted.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "autoscaler/actuation/displaced_pods.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/planner/planning_session.h"
#include "autoscaler/scaledown/drain_check.h"

namespace plimsoll::autoscaler {

struct DrainVerdict {
  enum class Kind : uint8_t {
    kGo,
    kUndo,
    kAwaitRoom,         // A pod that is still to be evicted would find no place.
    kAwaitScheduler,    // The node is empty, and is kept as a way back until its pods are bound.
    kAwaitOtherDrains,  // Likewise, and other nodes must go before spread gives them places.
  };

  Kind kind = Kind::kGo;
  std::string why;
  const kube::Pod* pod = nullptr;  // The one that it turns on, if any.
};

// By node. `nodes` are those of the ledger's removals that are ready to evict, each with its pods.
std::map<std::string, DrainVerdict> ReviewDrains(
    PlanningSession& session, Ledger& ledger,
    const std::map<std::string, std::vector<const kube::Pod*>>& nodes,
    const DisplacedPods& displaced);

// A check of the cluster as it is about to be. The nodes of waiting replacements are closed.
std::unique_ptr<DrainCheck> NewDrainCheck(PlanningSession& session, const Ledger& ledger,
                                          const DisplacedPods& displaced);

// By replacement, its new nodes that are cordoned for its own pods while it drains.
std::map<int64_t, std::vector<NodeId>> ReservedForDrains(PlanningSession& session,
                                                         const Ledger& ledger);

// Of those of the nodes that there are.
std::vector<NodeId> IdsOf(const ClusterModel& model, const std::vector<std::string>& nodes);

// Null if none of the nodes has a pod of that qualified name.
const kube::Pod* FindPodOn(PlanningSession& session, const std::vector<std::string>& nodes,
                           const std::string& pod);

}  // namespace plimsoll::autoscaler
