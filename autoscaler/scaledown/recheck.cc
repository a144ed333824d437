#include "autoscaler/scaledown/recheck.h"

#include "autoscaler/scaledown/drain_rules.h"

namespace plimsoll::autoscaler {

std::optional<Kept> Recheck(const Scene& scene, const std::vector<NodeId>& nodes, bool need_places,
                            const std::vector<NodeId>& draining, Lineup lineup) {
  Draft draft(*scene.snapshot);
  const Budgets budgets(scene, draft);
  const DrainRules drain_rules(scene, budgets);
  for (const NodeId node : nodes) {
    if (std::optional<Kept> kept = drain_rules.Blocker(node)) return kept;
  }
  if (!need_places) return std::nullopt;

  const Limits limits(scene, 0, draft);
  const Dependents dependents(*scene.snapshot);
  const Rules rules = {scene, limits, budgets, dependents};
  Mover mover(rules, draft);
  for (const NodeId node : draining) mover.MovePods({{node}});
  const std::optional<Snag> snag = mover.MovePods({nodes}, lineup);
  if (!snag) return std::nullopt;
  return mover.Describe(*snag, nodes.front());
}

}  // namespace plimsoll::autoscaler
