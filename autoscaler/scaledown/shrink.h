#pragma once

#include <cstdint>

#include "autoscaler/scene/limits.h"
#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// The most nodes that RemoveNodes could add.
int64_t MostNodesReplaced(const Scene& scene);

// Removes unneeded nodes, rolls nodes and consolidates, in the draft and in the plan. A node given
// as `explain` is in the plan's `kept` if it stays, however busy it is.
void RemoveNodes(const Scene& scene, const Limits& limits, NodeId explain, Draft& draft,
                 Plan& plan);

}  // namespace plimsoll::autoscaler
