// Turns a group's history into the variants that the planner works with.
#pragma once

#include "autoscaler/groups/cluster_index.h"
#include "autoscaler/groups/group_history.h"
#include "autoscaler/groups/node_template.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// Sets the group's node_template, variants and volume_limits, with the prices that a list or the
// provider gives them. Reads its name, picks_variant and price.
void SetVariants(const GroupFacts& facts, const GroupHistory& history, const ClusterIndex& cluster,
                 const TemplateOptions& options, NodeGroup& group);

}  // namespace plimsoll::autoscaler
