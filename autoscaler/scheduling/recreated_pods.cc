#include "autoscaler/scheduling/recreated_pods.h"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/requests.h"

namespace plimsoll::autoscaler {
namespace {

using OwnerKey = std::tuple<std::string_view, std::string_view, std::string_view>;

// A pod that is as it was created shows what admission, such as a vertical autoscaler's, makes of
// the template. One that was changed since does not.
bool MayDifferFromNext(const kube::Pod& pod, const kube::Workload& owner) {
  if (pod.meta.generation > 1) return true;
  const auto revision = pod.meta.labels.find("controller-revision-hash");
  return !owner.update_revision.empty() && revision != pod.meta.labels.end() &&
         revision->second != owner.update_revision;
}

// Containers that admission added after the template's come back too.
kube::ResourceList LeastTotal(const kube::PodSpec& running, const kube::PodSpec& written) {
  kube::ResourceList total = PodRequests(written);
  if (running.containers.size() <= written.containers.size()) return total;
  kube::PodSpec added;
  added.containers.assign(running.containers.begin() + std::ssize(written.containers),
                          running.containers.end());
  for (const auto& [name, amount] : PodRequests(added)) total[name] += amount;
  return total;
}

}  // namespace

bool MayReturnLarger(const kube::Pod& pod) {
  const kube::ObjectMeta& meta = pod.meta;
  return meta.controller && (meta.generation > 1 || meta.controller->kind == "StatefulSet") &&
         !meta.deleted && !pod.node_name.empty() && pod.phase != kube::Pod::Phase::kFinished;
}

std::vector<std::pair<PodId, kube::Pod>> PodsThatReturnLarger(const kube::Objects& objects) {
  absl::flat_hash_map<OwnerKey, const kube::Workload*> owners;
  bool any_revision = false;
  for (const kube::Workload& workload : objects.workloads) {
    if (workload.kind == "DaemonSet" || workload.replicas == 0) continue;
    owners[{workload.meta.namespace_name, workload.kind, workload.meta.name}] = &workload;
    any_revision = any_revision || !workload.update_revision.empty();
  }
  std::vector<std::pair<PodId, kube::Pod>> larger;
  for (PodId id = 0; id < objects.pods.size() && !owners.empty(); ++id) {
    const kube::Pod& pod = objects.pods[id];
    const kube::ObjectMeta& meta = pod.meta;
    if (meta.generation <= 1 && !any_revision) continue;
    if (!MayReturnLarger(pod)) continue;
    const auto owner =
        owners.find({meta.namespace_name, meta.controller->kind, meta.controller->name});
    if (owner == owners.end() || !MayDifferFromNext(pod, *owner->second)) continue;
    const kube::ResourceList now = PodRequests(pod.spec);
    kube::ResourceList then = now;
    for (const auto& [name, amount] : LeastTotal(pod.spec, owner->second->pod_template.spec)) {
      if (!amount.IsZero()) then[name] = std::max(then[name], amount);
    }
    if (then == now) continue;
    kube::PodSpec& spec = larger.emplace_back(id, pod).second.spec;
    spec.containers = {{.requests = std::move(then)}};
    spec.init_containers.clear();
    spec.pod_resources.reset();
    spec.overhead.clear();
  }
  return larger;
}

}  // namespace plimsoll::autoscaler
