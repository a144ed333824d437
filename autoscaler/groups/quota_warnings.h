#pragma once

#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

// One warning for each limited name that no node or template has.
std::vector<std::string> UnknownResourceWarnings(const quota::Tracker& tracker,
                                                 const ClusterState& state);

}  // namespace plimsoll::autoscaler
