#include "plimsoll/autoscaler/planner.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "autoscaler/groups/usage.h"
#include "autoscaler/scaledown/shrink.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scaleup/scale_up.h"
#include "autoscaler/scene/limits.h"
#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<Placement> ListPlacements(const Scene& scene, const Draft& draft) {
  std::vector<int32_t> added(scene.groups.size());
  std::vector<Placement> new_nodes;
  for (NodeId node = draft.registered_count(); node < draft.node_count(); ++node) {
    const GroupId group = scene.group_of_template[draft.TemplateOf(node)];
    new_nodes.push_back({.node_group = scene.groups[group].spec->name, .new_node = added[group]++});
  }
  const std::vector<PodId> pods = draft.PlacedInOrder();
  std::vector<Placement> placements;
  placements.reserve(pods.size());
  for (const PodId pod : pods) {
    const NodeId node = draft.PlaceOf(pod);
    placements.push_back(node < draft.registered_count()
                             ? Placement{.node = draft.RowOf(node).node->meta.name}
                             : new_nodes[node - draft.registered_count()]);
    placements.back().pod = kube::QualifiedName(scene.state.objects.pods[pod].meta);
    placements.back().from_node = scene.state.objects.pods[pod].node_name;
  }
  return placements;
}

Plan Decide(const Scene& scene, NodeId explain) {
  Draft draft(*scene.snapshot);
  const Limits limits(scene, MostNodesAdded(scene) + MostNodesReplaced(scene), draft);
  Plan plan;
  AddNodes(scene, limits, draft, plan);
  RemoveNodes(scene, limits, explain, draft, plan);
  plan.placements = ListPlacements(scene, draft);
  plan.warnings = UnknownResourceWarnings(*scene.tracker, scene.state);
  return plan;
}

template <typename T, typename Predicate>
std::optional<T> Find(const std::vector<T>& list, Predicate predicate) {
  const auto found = std::find_if(list.begin(), list.end(), predicate);
  return found == list.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

Plan MakePlan(const ClusterState& state, const PlanOptions& options) {
  return Decide(SetScene(state, options, View::kPlanning), kNone);
}

absl::StatusOr<NodeExplanation> ExplainNode(const ClusterState& state, std::string_view node,
                                            const PlanOptions& options) {
  const Scene scene = SetScene(state, options, View::kPlanning);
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
