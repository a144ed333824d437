#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scaleup/strategy.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// A complete scale-up, apart from any draft.
struct Purchase {
  struct Node {
    GroupId group;
    TemplateId kind;
    bool bought;  // As against one that was coming anyway.
    std::vector<DemandId> demands;
  };

  std::vector<Node> nodes;                           // They take the ids after the draft's last.
  std::vector<std::pair<PodId, NodeId>> placements;  // Each is valid after those before it.
  std::vector<std::vector<PodId>> left;              // By demand.
  std::vector<int64_t> placed;                       // By level.
  double price = 0;                                  // Of the bought nodes.

  std::vector<bool> exhausted;  // By group: it has no headroom left.
  bool undid_placements = false;
  int64_t steps = 0;  // A measure of the work done that does not depend on the machine.
};

// Places the problem's pods greedily: on the draft's nodes, on the `coming` nodes of each group,
// which are already charged, and then on nodes that it buys. The draft is left as it was.
//
// Coming nodes are filled by the rule that buys nodes, so planning again once they have been asked
// for finds the same places and buys nothing.
Purchase RunGreedyPass(const PackingProblem& problem, const Strategy& strategy,
                       const std::vector<int32_t>& coming, Draft& draft);

// Carries on from the nodes and placements of `start`, which are within the limits and fit by size.
// It checks their spread and affinity, and places whatever else it can.
Purchase ResumeGreedyPass(const PackingProblem& problem, const Strategy& strategy,
                          const std::vector<int32_t>& coming, const Purchase& start, Draft& draft);

// Makes a purchase's changes to the draft that it was found on.
void Apply(const PackingProblem& problem, const Purchase& purchase, Draft& draft);

}  // namespace plimsoll::autoscaler
