#pragma once

#include <map>
#include <vector>

#include "autoscaler/scaledown/disruption_scope.h"
#include "autoscaler/scaledown/drain_simulator.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

struct Consolidation {
  std::vector<Disruption> disruptions;  // In the order made.
  std::map<NodeId, Rejection>
      obstacles;  // The PDB or limit that kept a node from a disruption of its own.
  bool truncated = false;
  Cursor cursor;
};

// Replaces some of `nodes`, which are sorted and may be drained, with cheaper ones or none. Those
// that can simply go do so first. Every other node is tried, alone and as the seed of a set,
// against the same draft and on all threads. Then the disruptions are made one by one, the largest
// share saved first.
Consolidation Consolidate(const std::vector<NodeId>& nodes, const DisruptionScope& scope,
                          Allowance& allowance, PolicyCheck& policies, DrainSimulator& simulator);

}  // namespace plimsoll::autoscaler
