#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaledown/drain_simulator.h"

namespace plimsoll::autoscaler {

// Whether the pod may be scheduled back onto a node that is tainted and cordoned for deletion.
bool ToleratesDrain(const kube::PodSpec& spec);

// For DrainConstraints::backlog.
std::vector<std::pair<ShapeId, int64_t>> BacklogOf(const ClusterModel& model, const Draft& draft);

// A disruption's end state can hold though the way there does not. This plays the evictions round
// by round, as PodDisruptionBudgets let them go, while the old nodes are still there to count for
// spread, and other pods wait for the new ones. `pods` are the old nodes' own, and the new nodes
// are of the `kinds`, or have `arrived`. The draft is left as it was.
std::optional<PodsWithoutPlace> ReplayDrain(const DrainConstraints& constraints,
                                            const Disruption& disruption,
                                            const std::vector<TemplateId>& kinds,
                                            const std::vector<NodeId>& arrived,
                                            std::vector<PodId> pods, Scheduler& scheduler,
                                            Draft& draft);

}  // namespace plimsoll::autoscaler
