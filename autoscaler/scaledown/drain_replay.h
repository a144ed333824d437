#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaledown/mover.h"

namespace plimsoll::autoscaler {

// Whether the pod may be scheduled back onto a node that is tainted and cordoned for deletion.
bool ToleratesDrain(const kube::PodSpec& spec);

// For Rules::backlog.
std::vector<std::pair<ShapeId, int64_t>> BacklogOf(const Scene& scene, const Draft& draft);

// A swap's end state can hold though the way there does not. This plays the evictions round by
// round, as PodDisruptionBudgets let them go, while the old nodes are still there to count for
// spread, and other pods wait for the new ones. `pods` are the old nodes' own, and the new nodes
// are of the `kinds`, or have `arrived`. The draft is left as it was.
std::optional<Stranded> ReplayDrain(const Rules& rules, const Swap& swap,
                                    const std::vector<TemplateId>& kinds,
                                    const std::vector<NodeId>& arrived, std::vector<PodId> pods,
                                    Scheduler& scheduler, Draft& draft);

}  // namespace plimsoll::autoscaler
