#include "autoscaler/desk.h"

#include <utility>

#include "autoscaler/scaledown/shrink.h"
#include "autoscaler/scaleup/preemption.h"
#include "autoscaler/scaleup/scale_up.h"
#include "kube/parallel.h"

namespace plimsoll::autoscaler {
namespace {

constexpr size_t kPodsPerTask = 512;
constexpr size_t kLookAhead = 8;

}  // namespace

Desk::Desk(const Scene& scene, bool bounded)
    : scene_(scene),
      draft_(*scene.snapshot, scene.options.threads),
      limits_(scene, MostNodesAdded(scene) + MostNodesReplaced(scene), draft_) {
  AddNodes(scene, limits_, bounded, draft_, growth_);
  if (bounded) growth_.left_out = FindPreemptors(scene, draft_);
}

std::vector<Placement> Desk::Placements() const {
  std::vector<int32_t> added(scene_.groups.size());
  std::vector<Placement> new_nodes;
  for (NodeId node = draft_.registered_count(); node < draft_.node_count(); ++node) {
    const GroupId group = scene_.kinds[draft_.TemplateOf(node)].group;
    new_nodes.push_back(
        {.node_group = scene_.groups[group].spec->name, .new_node = added[group]++});
  }
  const std::vector<PodId> pods = draft_.PlacedInOrder();
  const std::vector<kube::Pod>& objects = scene_.state.objects.pods;
  std::vector<Placement> placements(pods.size());
  const auto describe = [&](size_t i) {
    const NodeId node = draft_.PlaceOf(pods[i]);
    if (node < draft_.registered_count()) {
      placements[i].node = scene_.NodeOf(node).meta.name;
    } else {
      placements[i] = new_nodes[node - draft_.registered_count()];
    }
    placements[i].pod = kube::QualifiedName(objects[pods[i]].meta);
    placements[i].from_node = objects[pods[i]].node_name;
  };
  const int threads = ThreadsFor(pods.size(), scene_.options.threads);
  ParallelForRanges(pods.size(), kPodsPerTask, threads, [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; ++i) {
      if (i + kLookAhead < end) {
        __builtin_prefetch(&objects[pods[i + kLookAhead]].meta.name);
        __builtin_prefetch(&objects[pods[i + kLookAhead]].meta.namespace_name);
        __builtin_prefetch(&objects[pods[i + kLookAhead]].node_name);
      }
      describe(i);
    }
  });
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
