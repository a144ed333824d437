#pragma once

#include <cstdint>

#include "autoscaler/scaledown/scope.h"
#include "autoscaler/scene/limits.h"
#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// The most nodes that RemoveNodes could add.
int64_t MostNodesReplaced(const Scene& scene);

// Removes unneeded nodes, rolls nodes and consolidates, in the draft and in the plan.
void RemoveNodes(const Scene& scene, const Limits& limits, const ShrinkScope& scope, Draft& draft,
                 Plan& plan);

}  // namespace plimsoll::autoscaler
