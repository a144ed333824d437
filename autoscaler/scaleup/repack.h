#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaleup/greedy_pass.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// The positions in a purchase of the nodes that can be packed again by size alone: those bought
// from a plain group, for pods that have no rule about other kinds of pod.
std::vector<size_t> NodesToRepack(const PackingProblem& problem, const Purchase& purchase);

// Looks for cheaper nodes for the pods of those `nodes`. Returns the purchase's nodes and
// placements with the change made, for ResumeGreedyPass to check, or nothing if none are cheaper.
// The draft, which the purchase has not been applied to, is left as it was.
std::optional<Purchase> Repack(const PackingProblem& problem, const Purchase& purchase,
                               const std::vector<size_t>& nodes, Draft& draft);

}  // namespace plimsoll::autoscaler
