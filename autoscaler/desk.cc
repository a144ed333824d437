#include "autoscaler/desk.h"

#include <utility>

#include "autoscaler/scaledown/shrink.h"
#include "autoscaler/scaleup/scale_up.h"

namespace plimsoll::autoscaler {

Desk::Desk(const Scene& scene)
    : scene_(scene),
      draft_(*scene.snapshot),
      limits_(scene, MostNodesAdded(scene) + MostNodesReplaced(scene), draft_) {
  AddNodes(scene, limits_, draft_, growth_);
}

std::vector<Placement> Desk::Placements() const {
  std::vector<int32_t> added(scene_.groups.size());
  std::vector<Placement> new_nodes;
  for (NodeId node = draft_.registered_count(); node < draft_.node_count(); ++node) {
    const GroupId group = scene_.group_of_template[draft_.TemplateOf(node)];
    new_nodes.push_back(
        {.node_group = scene_.groups[group].spec->name, .new_node = added[group]++});
  }
  const std::vector<PodId> pods = draft_.PlacedInOrder();
  std::vector<Placement> placements;
  placements.reserve(pods.size());
  for (const PodId id : pods) {
    const NodeId node = draft_.PlaceOf(id);
    const kube::Pod& pod = scene_.state.objects.pods[id];
    placements.push_back(node < draft_.registered_count()
                             ? Placement{.node = scene_.NodeOf(node).meta.name}
                             : new_nodes[node - draft_.registered_count()]);
    placements.back().pod = kube::QualifiedName(pod.meta);
    placements.back().from_node = pod.node_name;
  }
  return placements;
}

Plan Desk::TryShrinking(const ShrinkScope& scope) {
  const Fork fork(draft_);
  Plan plan;
  RemoveNodes(scene_, limits_, scope, draft_, plan);
  return plan;
}

Plan Desk::Finish(const ShrinkScope& scope) {
  Plan plan = std::move(growth_);
  RemoveNodes(scene_, limits_, scope, draft_, plan);
  plan.placements = Placements();
  return plan;
}

}  // namespace plimsoll::autoscaler
