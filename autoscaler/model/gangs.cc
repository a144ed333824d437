#include "autoscaler/model/gangs.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/model/cluster_model.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {

std::vector<Gang> FindGatheringGangs(const ClusterModel& model) {
  const kube::Objects& objects = model.state.objects;
  const Snapshot& snapshot = *model.snapshot;
  std::vector<Gang> gangs;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> positions;
  for (const kube::PodGroup& group : objects.pod_groups) {
    if (group.min_count < 2) continue;
    positions[{group.meta.namespace_name, group.meta.name}] = gangs.size();
    gangs.push_back({&group});
  }
  for (PodId id = 0; id < objects.pods.size() && !gangs.empty(); ++id) {
    const kube::Pod& pod = objects.pods[id];
    if (pod.spec.pod_group.empty() || pod.phase == kube::Pod::Phase::kFinished || pod.meta.deleted)
      continue;
    const size_t* position = FindOrNull(positions, {pod.meta.namespace_name, pod.spec.pod_group});
    if (position == nullptr) continue;
    Gang& gang = gangs[*position];
    const NodeId home = snapshot.home_of[id];
    const bool is_displaced = home != kNone && model.node_states[home] == NodeState::kLeaving &&
                              snapshot.ShapeOf(id).NeedsNewPlace();
    if (kube::IsPending(pod) || is_displaced) {
      gang.waiting.push_back(id);
      gang.priority = std::max(gang.priority, pod.spec.priority);
    } else if (!pod.node_name.empty()) {
      gang.running.push_back(id);
    }
  }
  std::erase_if(gangs, [](const Gang& gang) {
    return (gang.waiting.empty() && gang.running.empty()) || gang.Missing() <= 0;
  });
  std::sort(gangs.begin(), gangs.end(), [](const Gang& a, const Gang& b) {
    const kube::ObjectMeta& x = a.spec->meta;
    const kube::ObjectMeta& y = b.spec->meta;
    return std::tie(b.priority, x.created, x.namespace_name, x.name) <
           std::tie(a.priority, y.created, y.namespace_name, y.name);
  });
  return gangs;
}

}  // namespace plimsoll::autoscaler
