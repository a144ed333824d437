// Labels that a new node may or may not have, or may have with one of several values.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/groups/cluster_index.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// By key. kAnyLabelValue stands for every value.
using PossibleLabels = std::map<std::string, std::set<std::string>>;

// Appends `variant`, with an unsure label for each possible key that it lacks. A variant holds one
// value for a key, so an unlikely copy follows for each hard quota that only other values would
// match.
void AppendWithUnsureLabels(NodeVariant variant, const PossibleLabels& possible,
                            const ClusterIndex& cluster, std::vector<NodeVariant>& variants);

}  // namespace plimsoll::autoscaler
