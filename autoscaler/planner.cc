#include "plimsoll/autoscaler/planner.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "autoscaler/desk.h"
#include "autoscaler/groups/quota_warnings.h"
#include "autoscaler/groups/usage.h"
#include "autoscaler/mended.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scene/scene.h"

namespace plimsoll::autoscaler {
namespace {

Plan Decide(const Scene& scene, NodeId explain) {
  Desk desk(scene, /*bounded=*/explain == kNone);
  return desk.Finish({.cursor = scene.options.cursor, .explain = explain});
}

template <typename T, typename Predicate>
std::optional<T> Find(const std::vector<T>& list, Predicate predicate) {
  const auto found = std::find_if(list.begin(), list.end(), predicate);
  return found == list.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

Plan MakePlan(const ClusterState& state, const PlanOptions& options) {
  const Mended mended(state, options);
  const Scene scene = SetScene(mended.state(), mended.options(), View::kPlanning);
  Plan plan = Decide(scene, kNone);
  if (options.quotas_enabled) plan.warnings = QuotaWarnings(scene.state);
  plan.warnings.insert(plan.warnings.end(), mended.warnings().begin(), mended.warnings().end());
  for (std::string& warning : PriceScale(scene.state.groups).Warnings(scene.state.groups))
    plan.warnings.push_back(std::move(warning));
  return plan;
}

absl::StatusOr<NodeExplanation> ExplainNode(const ClusterState& state, std::string_view node,
                                            const PlanOptions& options) {
  const Mended mended(state, options);
  const Scene scene = SetScene(mended.state(), mended.options(), View::kPlanning);
  const NodeId id = scene.snapshot->FindNode(node);
  if (id == kNone) return absl::InvalidArgumentError("there is no node " + std::string(node));
  Plan plan = Decide(scene, id);
  const Utilization utilization = UtilizationOf(scene, Draft(*scene.snapshot), id);

  NodeExplanation explanation = {.utilization = utilization.now,
                                 .threshold = utilization.threshold};
  if (scene.group_of[id] != kNone)
    explanation.node_group = scene.groups[scene.group_of[id]].spec->name;
  std::erase_if(plan.placements, [&](const Placement& move) { return move.from_node != node; });
  explanation.moves = std::move(plan.placements);
  explanation.scale_down =
      Find(plan.scale_downs, [&](const ScaleDown& down) { return down.node == node; });
  explanation.replacement = Find(plan.replacements, [&](const Replacement& swap) {
    return std::count(swap.remove.begin(), swap.remove.end(), node) > 0;
  });
  if (!explanation.scale_down && !explanation.replacement) {
    explanation.kept = Find(plan.kept, [&](const Kept& kept) { return kept.node == node; });
  }
  return explanation;
}

}  // namespace plimsoll::autoscaler
