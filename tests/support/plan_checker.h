// Checks a plan against its cluster, with none of the planner's code.
#pragma once

#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::testing {

// A node that does not exist yet is named GROUP#NUMBER.
struct Findings {
  // What makes the plan unsafe, incomplete or untrue.
  std::vector<std::string> violations;
  // Pods left pending that a node of the plan, or one more node within every limit, would take.
  std::vector<std::string> missed;
};

// Takes nodes as they are, so it is not for clusters with nodes that are starting, mirror pods,
// limits on a GPU type, or thresholds by group. Drain rules are not looked at. Pods left pending
// are judged only in a plan that removes nothing, as their reasons predate its removals.
Findings CheckPlan(const autoscaler::ClusterState& state, const autoscaler::PlanOptions& options,
                   const autoscaler::Plan& plan);

}  // namespace plimsoll::testing
