// The check of each drain before each round of its evictions, and before its node is deleted.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "autoscaler/actuation/ledger.h"
#include "autoscaler/control/displaced_pods.h"
#include "autoscaler/control/turn.h"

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
    Turn& turn, Ledger& ledger, const std::map<std::string, std::vector<const kube::Pod*>>& nodes,
    const DisplacedPods& displaced);

// The pending pods that are about to take room: the evicted, and those that have yet to be tried.
std::vector<PodId> IncomingPods(Turn& turn, const DisplacedPods& displaced);

// The nodes that are still there a while after they were deleted. The scheduler counts them for
// spread.
std::vector<NodeId> LingeringNodes(Turn& turn, const Ledger& ledger);

// Of those of the nodes that there are.
std::vector<NodeId> IdsOf(const Scene& scene, const std::vector<std::string>& nodes);

// Null if none of the nodes has a pod of that qualified name.
const kube::Pod* FindPodOn(Turn& turn, const std::vector<std::string>& nodes,
                           const std::string& pod);

}  // namespace plimsoll::autoscaler
