#include "autoscaler/scaleup/awaited_daemons.h"

#include <vector>

#include "absl/algorithm/container.h"

namespace plimsoll::autoscaler {
namespace {

TemplateId KindOf(const ClusterModel& model, NodeId node) {
  const ClusterModel::Group& group = model.groups[model.group_of[node]];
  const uint32_t variant = model.variant_of[node];
  const bool known = variant < group.variant_kinds.size() && group.variant_kinds[variant] != kNone;
  return known ? group.variant_kinds[variant] : group.kind;
}

}  // namespace

void ReserveForAwaitedDaemons(const ClusterModel& model, Draft& draft) {
  const Snapshot& snapshot = *model.snapshot;
  std::vector<const Shape*> pending;
  for (const PodId pod : snapshot.pending) {
    if (snapshot.ShapeOf(pod).goes_with_node) pending.push_back(&snapshot.ShapeOf(pod));
  }
  for (NodeId node = 0; node < draft.registered_count(); ++node) {
    if (model.node_states[node] != NodeState::kStarting || KindOf(model, node) == kNone) continue;
    std::vector<const Shape*> made;
    for (const PodId pod : snapshot.Residents(node)) {
      if (snapshot.ShapeOf(pod).goes_with_node) made.push_back(&snapshot.ShapeOf(pod));
    }
    for (const Shape* shape : pending) {
      if (snapshot.class_sets[shape->affinity_allows].Has(draft.ClassOf(node)))
        made.push_back(shape);
    }
    // A shape does not say whose its pods are, so they are told apart by their size.
    std::vector<ShapeId> awaited = snapshot.templates[KindOf(model, node)].daemons;
    if (made.size() >= awaited.size()) continue;
    for (const Shape* shape : made) {
      const auto same = absl::c_find_if(awaited, [&](ShapeId id) {
        return snapshot.shapes[id].cpu == shape->cpu && snapshot.shapes[id].memory == shape->memory;
      });
      if (same != awaited.end()) awaited.erase(same);
    }
    for (const ShapeId shape : awaited) draft.Occupy(shape, node, 1);
  }
}

}  // namespace plimsoll::autoscaler
