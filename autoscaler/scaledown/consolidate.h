#pragma once

#include <map>
#include <vector>

#include "autoscaler/scaledown/mover.h"
#include "autoscaler/scaledown/scope.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

struct Consolidation {
  std::vector<Swap> swaps;           // In the order made.
  std::map<NodeId, Snag> obstacles;  // The budget or limit that kept a node from a swap of its own.
  bool truncated = false;
  Cursor cursor;
};

// Swaps some of `nodes`, which are sorted and may be drained, for cheaper ones or for none. Every
// node is tried, alone and as the seed of a set, against the same draft and on all threads. Then
// the swaps are made one by one, the largest share saved first.
Consolidation Consolidate(const std::vector<NodeId>& nodes, const ShrinkScope& scope,
                          Allowance& allowance, Mover& mover);

}  // namespace plimsoll::autoscaler
