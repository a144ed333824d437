#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/in_flight.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// These do no I/O, change nothing and keep nothing, so any number of threads may call them at once.
// A fault in the state, such as a repeated name, is read in the way that keeps every limit, and is
// named in Plan::warnings. The options' callbacks must not throw.

// Equal arguments give an equal Plan, unless it is truncated.
Plan MakePlan(const ClusterState& state, const PlanOptions& options = {},
              const InFlight& in_flight = {});

// Judges a pod, named NAMESPACE/NAME, against the cluster as it stands. Fails if there is no such
// pod, or it is not pending.
absl::StatusOr<PodExplanation> ExplainPod(const ClusterState& state, std::string_view pod,
                                          const PlanOptions& options = {});

// Says what MakePlan would do with a node, and why. Fails if there is no such node.
absl::StatusOr<NodeExplanation> ExplainNode(const ClusterState& state, std::string_view node,
                                            const PlanOptions& options = {});

}  // namespace plimsoll::autoscaler
