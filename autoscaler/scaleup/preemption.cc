#include "autoscaler/scaleup/preemption.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"

namespace plimsoll::autoscaler {
namespace {

// A pod that the shape could preempt on the node to make room, or kNone.
PodId VictimOn(const Draft& draft, const Shape& shape, NodeId node) {
  const Snapshot& snapshot = draft.snapshot();
  if (!snapshot.class_sets[shape.allowed].Has(draft.ClassOf(node))) return kNone;
  PodId victim = kNone;
  for (const Request& request : shape.requests) {
    int64_t free = draft.Free(request.column)[node];
    // kube-scheduler preempts no pod for its devices.
    if (free < request.amount && snapshot.IsServedByDra(request.column, snapshot.nodes[node]))
      return kNone;
    for (const PodId pod : snapshot.Residents(node)) {
      if (free >= request.amount) break;
      const Shape& other = snapshot.shapes[snapshot.RunningShapeOf(pod)];
      if (!other.NeedsNewPlace() || other.priority >= shape.priority) continue;
      for (const Request& held : other.requests) {
        if (held.column != request.column) continue;
        free += held.amount;
        victim = pod;
      }
    }
    if (free < request.amount) return kNone;
  }
  return victim;
}

// The lowest priority of a running pod that would have to be made again.
int32_t LowestPriority(const Snapshot& snapshot) {
  int32_t lowest = std::numeric_limits<int32_t>::max();
  for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
    const Shape& shape = snapshot.shapes[id];
    const absl::Span<const PodId> pods = snapshot.PodsOf(id);
    if (shape.NeedsNewPlace() && shape.priority < lowest &&
        std::any_of(pods.begin(), pods.end(),
                    [&](PodId p) { return snapshot.home_of[p] != kNone; }))
      lowest = shape.priority;
  }
  return lowest;
}

std::string ObjectOf(const kube::ObjectMeta& pod) {
  const kube::OwnerReference owner = pod.controller.value_or(kube::OwnerReference{"Pod", pod.name});
  return absl::StrCat(owner.kind, "/", pod.namespace_name, "/", owner.name);
}

}  // namespace

std::vector<LeftOut> FindPreemptors(const ClusterModel& model, const Draft& draft) {
  // Looking further would cost more than the plan, and one example makes the point.
  constexpr int64_t kMostPodsLookedAt = 2'000'000;
  const Snapshot& snapshot = *model.snapshot;
  if (snapshot.pending.empty()) return {};
  const std::vector<kube::Pod>& pods = model.state.objects.pods;
  const int32_t lowest = LowestPriority(snapshot);
  std::map<ShapeId, PodId> victims;
  std::map<std::string, PodId> by_object;
  int64_t looked_at = 0;
  for (const PodId pod : snapshot.pending) {
    const Shape& shape = snapshot.ShapeOf(pod);
    if (shape.priority <= lowest || draft.PlaceOf(pod) < draft.registered_count() ||
        !shape.pod->spec.may_preempt)
      continue;
    const auto [victim, added] = victims.try_emplace(snapshot.shape_of[pod], kNone);
    for (NodeId node = 0; added && node < draft.registered_count() && victim->second == kNone &&
                          looked_at < kMostPodsLookedAt;
         ++node) {
      if (model.node_states[node] == NodeState::kReady)
        victim->second = VictimOn(draft, shape, node);
      looked_at += std::ssize(snapshot.Residents(node));
    }
    if (victim->second != kNone) by_object.try_emplace(ObjectOf(pods[pod].meta), victim->second);
  }
  std::vector<LeftOut> left_out;
  for (const auto& [object, victim] : by_object) {
    left_out.push_back({object, absl::StrCat("it could preempt pods of lower priority, such as ",
                                             kube::QualifiedName(pods[victim].meta),
                                             "; then those would need a node in its place")});
  }
  return left_out;
}

}  // namespace plimsoll::autoscaler
