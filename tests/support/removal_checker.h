// The part of CheckPlan that needs no replay: budgets, minimum sizes, savings and `kept`.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::testing {

// Returns the violations. Every group that is consolidated must have a price.
std::vector<std::string> CheckRemovals(const autoscaler::ClusterState& state,
                                       const autoscaler::PlanOptions& options,
                                       const autoscaler::Plan& plan);

// The nodes of a plan's scale-downs and replacements.
std::set<std::string> RemovedBy(const autoscaler::Plan& plan);

bool IsLeaving(const kube::Node& node);
bool IsDaemon(const kube::Pod& pod);

}  // namespace plimsoll::testing
