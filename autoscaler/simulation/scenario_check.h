#pragma once

#include <vector>

#include "absl/status/status.h"
#include "kube/scenario.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler::simulation {

// Checks that each event names what the cluster has, or what an earlier event brings, and that the
// events together stay within the limits on pods and instances.
absl::Status CheckScenario(const kube::Scenario& scenario, const kube::Objects& objects,
                           const std::vector<NodeGroup>& groups);

}  // namespace plimsoll::autoscaler::simulation
