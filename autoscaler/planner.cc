#include "plimsoll/autoscaler/planner.h"

#include "autoscaler/groups/usage.h"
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
  }
  return placements;
}

}  // namespace

Plan MakePlan(const ClusterState& state, const PlanOptions& options) {
  const Scene scene = SetScene(state, options, View::kPlanning);
  Draft draft(*scene.snapshot);
  const Limits limits(scene, MostNodesAdded(scene), draft);
  Plan plan;
  AddNodes(scene, limits, draft, plan);
  plan.placements = ListPlacements(scene, draft);
  plan.warnings = UnknownResourceWarnings(*scene.tracker, state);
  return plan;
}

}  // namespace plimsoll::autoscaler
