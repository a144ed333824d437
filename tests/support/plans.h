// Shows a plan, and carries it out on a copy of its cluster.
#pragma once

#include <string>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::testing {

// Every decision in the plan, one to a line.
std::string Show(const autoscaler::Plan& plan);

bool ChangesNodes(const autoscaler::Plan& plan);

// The cluster once old nodes are gone, new and upcoming ones have registered, and pods run where
// the plan put them. A new node is named PREFIX-GROUP-NUMBER. Budgets must have no status.
autoscaler::ClusterState Applied(autoscaler::ClusterState state, const autoscaler::Plan& plan,
                                 const std::string& prefix);

// The price of its registered and upcoming nodes, for an hour.
double CostOf(const autoscaler::ClusterState& state);

}  // namespace plimsoll::testing
