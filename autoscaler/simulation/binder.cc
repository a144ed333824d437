#include "autoscaler/simulation/binder.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/control/taints.h"
#include "autoscaler/scheduling/scheduler.h"
#include "autoscaler/simulation/pod_copy.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler::simulation {
namespace {

constexpr char kBindCompleted[] = "pv.kubernetes.io/bind-completed";
constexpr char kDefaultClass[] = "storageclass.kubernetes.io/is-default-class";

struct Binding {
  PodEntry* pod;
  const kube::Node* node;
};

// Ready nodes. kube-scheduler weighs a PreferNoSchedule taint above its other scores, so those that
// are candidates for deletion are the `last_resort`.
std::vector<NodeId> Hosts(const Snapshot& snapshot, bool last_resort) {
  std::vector<NodeId> hosts;
  for (NodeId id = 0; id < snapshot.nodes.size(); ++id) {
    const kube::Node& node = *snapshot.nodes[id].node;
    const bool shunned = HasTaint(node, kube::kDeletionCandidateTaint);
    if (node.ready && !node.meta.deleted && shunned == last_resort) hosts.push_back(id);
  }
  return hosts;
}

// Real controllers work side by side, so the pods that several made at one moment wait in turns.
// Those that the scheduler has yet to try keep their order, which a drain chose.
void Interleave(const PodTable& pods, std::vector<PodEntry*>& queue) {
  for (auto first = queue.begin(); first != queue.end();) {
    const auto waits_with_first = [&](const PodEntry* entry) {
      return pods[*entry].marked_unschedulable &&
             pods[*entry].meta.created == pods[**first].meta.created;
    };
    const auto last = std::find_if_not(first, queue.end(), waits_with_first);
    absl::flat_hash_map<std::string, int> made;
    std::vector<std::pair<int, PodEntry*>> turns;
    for (auto entry = first; entry != last; ++entry) {
      const kube::ObjectMeta& meta = pods[**entry].meta;
      turns.emplace_back(made[meta.controller ? meta.controller->name : ""]++, *entry);
    }
    std::stable_sort(turns.begin(), turns.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [turn, entry] : turns) *first++ = entry;
    if (turns.empty()) ++first;
  }
}

// Leaves in `queue` the pods that fit nowhere.
std::vector<Binding> Place(const Snapshot& snapshot, std::vector<PodEntry*>& queue) {
  Draft draft(snapshot);
  Scheduler first(snapshot, Hosts(snapshot, false));
  Scheduler last(snapshot, Hosts(snapshot, true));
  std::vector<Binding> bindings;
  // How many pods had been placed when each shape last failed. Only one that is drawn to other pods
  // or spread among them can fit after that.
  std::vector<int64_t> failed_at(snapshot.shapes.size(), -1);
  const auto place = [&](PodEntry* entry) {
    const auto pod = static_cast<PodId>(entry->position);
    int64_t& failure = failed_at[snapshot.shape_of[pod]];
    if (failure == std::ssize(bindings)) return false;
    if (failure >= 0 && !snapshot.ShapeOf(pod).DependsOnOrder()) return false;
    NodeId node = first.Choose(draft, pod);
    if (node == kNone) node = last.Choose(draft, pod);
    if (node == kNone) {
      failure = std::ssize(bindings);
      return false;
    }
    draft.Place(pod, node);
    bindings.push_back({entry, snapshot.nodes[node].node});
    return true;
  };
  for (bool progress = true; progress;) {
    std::vector<PodEntry*> left;
    for (PodEntry* entry : queue) {
      if (!place(entry)) left.push_back(entry);
    }
    progress = left.size() < queue.size();
    queue = std::move(left);
  }
  return bindings;
}

std::string DriverFor(const kube::PersistentVolumeClaim& claim, const kube::Objects& objects) {
  for (const kube::StorageClass& storage : objects.storage_classes) {
    const auto mark = storage.meta.annotations.find(kDefaultClass);
    const bool is_default = mark != storage.meta.annotations.end() && mark->second == "true";
    if (claim.storage_class ? claim.storage_class == storage.meta.name : is_default) {
      return storage.provisioner;
    }
  }
  return "";
}

void Provision(kube::PersistentVolumeClaim& claim, const kube::Node& node, Store& store) {
  claim.volume_name = absl::StrCat("pvc.", claim.meta.namespace_name, ".", claim.meta.name);
  claim.meta.annotations[kBindCompleted] = "yes";
  kube::PersistentVolume volume = {.meta = {.name = claim.volume_name},
                                   .storage_class = claim.storage_class.value_or(""),
                                   .csi_driver = DriverFor(claim, store.objects),
                                   .csi_handle = claim.volume_name,
                                   .claim = KeyOf(claim)};
  if (const auto zone = node.meta.labels.find(kube::kZoneLabel); zone != node.meta.labels.end()) {
    const kube::Requirement here = {zone->first, kube::Requirement::Operator::kIn, {zone->second}};
    volume.node_affinity = kube::NodeSelector{{.labels = {{here}}}};
  }
  store.volumes.Put(std::move(volume));
}

}  // namespace

bool BindPendingPods(Store& store, PodTable& pods, int threads) {
  std::vector<PodEntry*> queue;
  for (const auto& [serial, entry] : pods.pending()) queue.push_back(entry);
  Interleave(pods, queue);
  std::stable_sort(queue.begin(), queue.end(), [&](const PodEntry* a, const PodEntry* b) {
    return pods[*a].spec.priority > pods[*b].spec.priority;
  });
  SnapshotInput input = {.objects = &store.objects, .threads = threads};
  for (const kube::Node& node : store.objects.nodes) input.nodes.push_back(&node);

  const std::vector<Binding> bindings = Place(*TakeSnapshot(input), queue);
  for (const Binding& binding : bindings) {
    pods.Start(*binding.pod, binding.node->meta.name);
    const kube::Pod& pod = pods[*binding.pod];
    for (const kube::Volume& volume : pod.spec.volumes) {
      kube::PersistentVolumeClaim* claim = store.claims.Find(ClaimKey(pod, volume));
      if (claim != nullptr && claim->volume_name.empty()) Provision(*claim, *binding.node, store);
    }
  }
  bool marked = false;
  for (PodEntry* entry : queue) {
    if (pods[*entry].marked_unschedulable) continue;
    pods.Change(*entry, [](kube::Pod& pod) { pod.marked_unschedulable = true; });
    marked = true;
  }
  return marked;
}

}  // namespace plimsoll::autoscaler::simulation
