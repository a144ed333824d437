#include "autoscaler/simulation/simulated_scheduler.h"

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/scheduler.h"
#include "autoscaler/simulation/pod_copy.h"
#include "autoscaler/simulation/preemption.h"
#include "autoscaler/simulation/resource_claims.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler::simulation {
namespace {

constexpr char kBindCompleted[] = "pv.kubernetes.io/bind-completed";
constexpr char kDefaultClass[] = "storageclass.kubernetes.io/is-default-class";

struct Binding {
  PodEntry* pod;
  const kube::Node* node;
  std::vector<NewAllocation> allocations;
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

// Real controllers work side by side, so the pods that several made at one moment are interleaved.
// Those that the scheduler has yet to try keep their order, which a drain chose.
void Interleave(const PodTable& pods, std::vector<PodEntry*>& queue) {
  for (auto first = queue.begin(); first != queue.end();) {
    const auto waits_with_first = [&](const PodEntry* entry) {
      return pods[*entry].marked_unschedulable &&
             pods[*entry].meta.created == pods[**first].meta.created;
    };
    const auto last = std::find_if_not(first, queue.end(), waits_with_first);
    absl::flat_hash_map<std::string, int> made;
    std::vector<std::pair<int, PodEntry*>> interleaved;
    for (auto entry = first; entry != last; ++entry) {
      const kube::ObjectMeta& meta = pods[**entry].meta;
      interleaved.emplace_back(made[meta.controller ? meta.controller->name : ""]++, *entry);
    }
    std::stable_sort(interleaved.begin(), interleaved.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [ordinal, entry] : interleaved) *first++ = entry;
    if (interleaved.empty()) ++first;
  }
}

// One pass of the scheduler over its queue.
class Pass {
 public:
  Pass(const Snapshot& snapshot, const std::vector<kube::PodGroup>& groups)
      : snapshot_(snapshot),
        draft_(snapshot),
        first_(snapshot, Hosts(snapshot, false)),
        last_(snapshot, Hosts(snapshot, true)),
        failed_at_(snapshot.shapes.size(), -1),
        cannot_preempt_(snapshot.shapes.size()),
        is_victim_(snapshot.shape_of.size()) {
    for (NodeId node = 0; node < snapshot.nodes.size(); ++node) {
      ids_[snapshot.nodes[node].node->meta.name] = node;
    }
    for (const Shape& shape : snapshot.shapes) {
      if (!shape.goes_with_node) lowest_priority_ = std::min(lowest_priority_, shape.priority);
    }
    for (const kube::PodGroup& group : groups) missing_[KeyOf(group)] = group.min_count;
    for (size_t i = 0; i < snapshot.pods->size() && !groups.empty(); ++i) {
      const kube::Pod& pod = (*snapshot.pods)[i];
      if (int32_t* missing = FindOrNull(missing_, GangOf(pod)))
        *missing -= pod.node_name.empty() || pod.meta.deleted ? 0 : 1;
    }
  }

  // Leaves in `queue` the pods that got no node.
  void Run(std::vector<PodEntry*>& queue) {
    for (bool progress = true; progress;) {
      std::vector<PodEntry*> left;
      std::set<std::string> gangs_tried;
      for (PodEntry* entry : queue) {
        const auto pod = static_cast<PodId>(entry->position);
        const std::string gang = missing_.empty() ? "" : GangOf(snapshot_.PodAt(pod));
        if (FindOr(missing_, gang) > 0 && gangs_tried.insert(gang).second) PlaceGang(gang, queue);
        if (draft_.PlaceOf(pod) == kNone && (FindOr(missing_, gang) > 0 || !Place(entry)))
          left.push_back(entry);
      }
      progress = left.size() < queue.size();
      queue = std::move(left);
    }
  }

  std::vector<Binding> bindings;
  std::map<PodId, const kube::Node*> nominations;
  std::vector<PodId> victims;

 private:
  static std::string GangOf(const kube::Pod& pod) {
    return absl::StrCat(pod.meta.namespace_name, "/", pod.spec.pod_group);
  }

  void Bind(PodEntry* entry, NodeId node) {
    const auto pod = static_cast<PodId>(entry->position);
    bindings.push_back(
        {entry, snapshot_.nodes[node].node, AllocationsOn(draft_, snapshot_.ShapeOf(pod), node)});
    draft_.Place(pod, node);
  }

  // Binds as many of its pods as it is short of, or none.
  void PlaceGang(const std::string& gang, const std::vector<PodEntry*>& queue) {
    Fork fork(draft_);
    const size_t before = bindings.size();
    int32_t missing = missing_[gang];
    const std::vector<int64_t> failed_at = failed_at_;
    for (PodEntry* entry : queue) {
      const auto pod = static_cast<PodId>(entry->position);
      const NodeId node = missing > 0 && GangOf(snapshot_.PodAt(pod)) == gang ? Choose(pod) : kNone;
      if (node == kNone) continue;
      Bind(entry, node);
      --missing;
    }
    if (missing > 0) {
      bindings.resize(before);
      failed_at_ = failed_at;
      return;
    }
    fork.Commit();
    missing_[gang] = 0;
  }

  bool Place(PodEntry* entry) {
    const auto pod = static_cast<PodId>(entry->position);
    if (nominations.contains(pod)) return false;
    const Shape& shape = snapshot_.ShapeOf(pod);
    const NodeId nominated = NominatedNode(pod);
    NodeId node = nominated != kNone && Fits(draft_, shape, nominated) ? nominated : Choose(pod);
    if (node != kNone) {
      Bind(entry, node);
      return true;
    }
    node = nominated != kNone && HasVictimLeaving(nominated, shape) ? nominated : Preempt(pod);
    if (node == kNone) return false;
    draft_.Occupy(snapshot_.shape_of[pod], node, 1);
    nominations[pod] = snapshot_.nodes[node].node;
    return false;
  }

  NodeId NominatedNode(PodId pod) const {
    const auto node = ids_.find((*snapshot_.pods)[pod].nominated_node_name);
    return node != ids_.end() && snapshot_.nodes[node->second].node->ready ? node->second : kNone;
  }

  // Only a pod that is drawn to others or spread among them can fit after its like has failed.
  NodeId Choose(PodId pod) {
    int64_t& failure = failed_at_[snapshot_.shape_of[pod]];
    if (failure == std::ssize(bindings)) return kNone;
    if (failure >= 0 && !snapshot_.ShapeOf(pod).DependsOnOrder()) return kNone;
    NodeId node = first_.Choose(draft_, pod);
    if (node == kNone) node = last_.Choose(draft_, pod);
    if (node == kNone) failure = std::ssize(bindings);
    return node;
  }

  bool HasVictimLeaving(NodeId node, const Shape& shape) const {
    return absl::c_any_of(snapshot_.Residents(node), [&](PodId pod) {
      return snapshot_.ShapeOf(pod).terminating && snapshot_.ShapeOf(pod).priority < shape.priority;
    });
  }

  NodeId Preempt(PodId pod) {
    const ShapeId id = snapshot_.shape_of[pod];
    const Shape& shape = snapshot_.shapes[id];
    if (shape.priority <= lowest_priority_ || cannot_preempt_[id] || !shape.pod->spec.may_preempt)
      return kNone;
    const Preemption preemption = FindVictims(draft_, pod, is_victim_);
    cannot_preempt_[id] = preemption.node == kNone;
    for (const PodId victim : preemption.victims) is_victim_[victim] = true;
    victims.insert(victims.end(), preemption.victims.begin(), preemption.victims.end());
    return preemption.node;
  }

  const Snapshot& snapshot_;
  Draft draft_;
  Scheduler first_;
  Scheduler last_;
  absl::flat_hash_map<std::string_view, NodeId> ids_;
  int32_t lowest_priority_ = std::numeric_limits<int32_t>::max();
  std::vector<int64_t> failed_at_;  // By shape: how many pods had been placed when it last failed.
  std::vector<bool> cannot_preempt_;  // By shape.
  std::vector<bool> is_victim_;
  absl::flat_hash_map<std::string, int32_t> missing_;  // By PodGroup: the pods that it is short of.
};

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

Scheduled BindPendingPods(Store& store, PodTable& pods, int threads) {
  std::vector<PodEntry*> queue;
  for (const auto& [serial, entry] : pods.pending()) queue.push_back(entry);
  Interleave(pods, queue);
  // A nomination holds room against pods of the same priority, as if its pod came first. One to a
  // node that takes no pods yet gives no claim on any other.
  const auto rank = [&](const PodEntry* entry) {
    const kube::Pod& pod = pods[*entry];
    const kube::Node* node =
        pod.nominated_node_name.empty() ? nullptr : store.nodes.Find(pod.nominated_node_name);
    return std::pair(pod.spec.priority, node != nullptr && node->ready);
  };
  std::stable_sort(queue.begin(), queue.end(),
                   [&](const PodEntry* a, const PodEntry* b) { return rank(a) > rank(b); });
  SnapshotInput input = {.objects = &store.objects, .threads = threads};
  for (const kube::Node& node : store.objects.nodes) input.nodes.push_back(&node);

  const std::unique_ptr<Snapshot> snapshot = TakeSnapshot(input);
  Pass pass(*snapshot, store.objects.pod_groups);
  pass.Run(queue);
  for (const Binding& binding : pass.bindings) {
    pods.Start(*binding.pod, binding.node->meta.name);
    if (!binding.allocations.empty() || !pods[*binding.pod].spec.resource_claims.empty())
      pods.Change(*binding.pod,
                  [&](kube::Pod& bound) { AllocateClaims(binding.allocations, bound, store); });
    const kube::Pod& pod = pods[*binding.pod];
    for (const kube::Volume& volume : pod.spec.volumes) {
      kube::PersistentVolumeClaim* claim = store.claims.Find(ClaimKey(pod, volume));
      if (claim != nullptr && claim->volume_name.empty()) Provision(*claim, *binding.node, store);
    }
  }
  Scheduled scheduled;
  for (const PodId victim : pass.victims) scheduled.victims.push_back(pods.all()[victim]);
  for (PodEntry* entry : queue) {
    const auto nomination = pass.nominations.find(static_cast<PodId>(entry->position));
    const std::string node =
        nomination == pass.nominations.end() ? "" : nomination->second->meta.name;
    if (pods[*entry].marked_unschedulable && pods[*entry].nominated_node_name == node) continue;
    scheduled.marked = scheduled.marked || node.empty();
    pods.Change(*entry, [&](kube::Pod& pod) {
      pod.marked_unschedulable = true;
      pod.nominated_node_name = node;
    });
  }
  return scheduled;
}

}  // namespace plimsoll::autoscaler::simulation
