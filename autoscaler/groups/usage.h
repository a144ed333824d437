#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

// A tracker that holds the cluster's quotas, its nodes, and its groups' upcoming and doubtful ones.
std::unique_ptr<quota::Tracker> TrackUsage(const ClusterState& state, const PlanOptions& options);

// One warning for each limited name that no node or template has.
std::vector<std::string> UnknownResourceWarnings(const quota::Tracker& tracker,
                                                 const ClusterState& state);

}  // namespace plimsoll::autoscaler
