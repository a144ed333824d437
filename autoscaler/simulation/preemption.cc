#include "autoscaler/simulation/preemption.h"

#include <algorithm>
#include <utility>

#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler::simulation {
namespace {

// Takes all pods of lower priority off, then puts back as many as it can, the highest first.
std::vector<PodId> VictimsOn(Draft& draft, const Shape& shape, NodeId node,
                             const std::vector<bool>& already_victim) {
  const Snapshot& snapshot = draft.snapshot();
  std::vector<PodId> lower;
  for (const PodId pod : snapshot.Residents(node)) {
    const Shape& other = snapshot.ShapeOf(pod);
    if (other.priority < shape.priority && !other.goes_with_node && !other.terminating &&
        !already_victim[pod])
      lower.push_back(pod);
  }
  if (lower.empty() || !HasDevices(draft, shape, node)) return {};
  const Fork fork(draft);
  for (const PodId pod : lower) draft.Occupy(snapshot.RunningShapeOf(pod), node, -1);
  if (!Fits(draft, shape, node)) return {};
  std::stable_sort(lower.begin(), lower.end(), [&](PodId a, PodId b) {
    return snapshot.ShapeOf(a).priority > snapshot.ShapeOf(b).priority;
  });
  std::erase_if(lower, [&](PodId pod) {
    Fork reprieve(draft);
    draft.Occupy(snapshot.RunningShapeOf(pod), node, 1);
    if (!Fits(draft, shape, node)) return false;
    reprieve.Commit();
    return true;
  });
  return lower;
}

}  // namespace

Preemption FindVictims(Draft& draft, PodId pod, const std::vector<bool>& already_victim) {
  const Snapshot& snapshot = draft.snapshot();
  const auto cost = [&](const std::vector<PodId>& victims) {
    return std::pair(snapshot.ShapeOf(victims.front()).priority, victims.size());
  };
  Preemption best;
  for (NodeId node = 0; node < draft.registered_count(); ++node) {
    if (!snapshot.nodes[node].node->ready) continue;
    std::vector<PodId> victims = VictimsOn(draft, snapshot.ShapeOf(pod), node, already_victim);
    if (!victims.empty() && (best.node == kNone || cost(victims) < cost(best.victims)))
      best = {node, std::move(victims)};
  }
  return best;
}

}  // namespace plimsoll::autoscaler::simulation
