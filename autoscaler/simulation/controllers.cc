#include "autoscaler/simulation/controllers.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/simulation/resource_claims.h"
#include "kube/disruption.h"
#include "kube/workload_pods.h"

namespace plimsoll::autoscaler::simulation {
namespace {

// A Deployment's default maxUnavailable is a quarter.
constexpr size_t kReplicasPerRolledPod = 4;

const kube::Workload* ControllerOf(const kube::ObjectMeta& meta, const Store& store) {
  if (!meta.controller) return nullptr;
  return store.workloads.Find(WorkloadKey(meta.namespace_name, *meta.controller));
}

absl::Duration GraceOf(const kube::Pod& pod) {
  return absl::Seconds(pod.spec.termination_grace_seconds);
}

}  // namespace

std::set<std::string> ScalableWorkloads(const kube::Objects& objects) {
  std::set<std::string> keys;
  for (const kube::Workload& workload : objects.workloads) keys.insert(KeyOf(workload));
  const auto has_controller = [&](const kube::ObjectMeta& meta) {
    return meta.controller && keys.contains(WorkloadKey(meta.namespace_name, *meta.controller));
  };
  std::set<std::string> names;
  for (const kube::Workload& workload : objects.workloads) {
    if (workload.kind == "DaemonSet" || has_controller(workload.meta)) continue;
    names.insert(kube::QualifiedName(workload.meta));
    if (!workload.meta.controller) continue;
    names.insert(absl::StrCat(workload.meta.namespace_name, "/", workload.meta.controller->name));
  }
  for (const kube::Pod& pod : objects.pods) {
    if (!pod.meta.controller || GoesWithNode(pod) || has_controller(pod.meta)) continue;
    names.insert(absl::StrCat(pod.meta.namespace_name, "/", kube::OwningWorkload(pod).name));
  }
  return names;
}

Controllers::Controllers(Store& store, PodTable& pods, const Clock& clock)
    : store_(store), pods_(pods), clock_(clock) {
  FindOwners();
}

void Controllers::FindOwners() {
  kube::SelectorIndex selectors;
  for (size_t id = 0; id < store_.objects.workloads.size(); ++id) {
    const kube::Workload& workload = store_.objects.workloads[id];
    if (workload.kind == "DaemonSet" || ControllerOf(workload.meta, store_) != nullptr) continue;
    owners_[KeyOf(workload)] = {workload.meta.namespace_name, {workload.kind, workload.meta.name}};
    if (workload.selector.requirements.empty()) continue;
    selectors.Add(workload.meta.namespace_name, workload.selector, id);
  }
  for (PodEntry* entry : pods_.all()) {
    const std::string owner = OwnerOf(pods_[*entry], selectors);
    if (owner != entry->owner) pods_.Change(*entry, [&](kube::Pod&) { entry->owner = owner; });
  }
}

std::string Controllers::OwnerOf(const kube::Pod& pod, const kube::SelectorIndex& selectors) {
  if (GoesWithNode(pod)) return "";
  if (const kube::Workload* workload = ControllerOf(pod.meta, store_)) {
    const kube::Workload* above = ControllerOf(workload->meta, store_);
    std::string key = KeyOf(above == nullptr ? *workload : *above);
    if (owners_.contains(key)) return key;
  }
  if (const std::vector<size_t> ids = selectors.Matching(pod.meta.namespace_name, pod.meta.labels);
      !ids.empty()) {
    return KeyOf(store_.objects.workloads[ids.front()]);
  }
  if (!pod.meta.controller) return "";
  const kube::OwnerReference reference = kube::OwningWorkload(pod);
  std::string key = WorkloadKey(pod.meta.namespace_name, reference);
  if (!owners_.contains(key)) owners_[key] = {pod.meta.namespace_name, reference, pod};
  return key;
}

void Controllers::Apply(const kube::Objects& objects) {
  if (objects.pods.empty() && objects.workloads.empty()) return;
  Reconcile();
  for (const kube::Pod& pod : objects.pods) {
    if (PodEntry* old = pods_.Find(KeyOf(pod))) pods_.Remove(*old);
    Create({pod}, "");
  }
  for (const kube::Workload& workload : objects.workloads) {
    const std::string key = KeyOf(workload);
    const kube::Workload* old = store_.workloads.Find(key);
    if (old != nullptr && old->pod_template != workload.pod_template) {
      for (const auto& [serial, entry] : pods_.ReplicasOf(key)) entry->outdated = true;
      rolling_.insert(key);
    }
    store_.workloads.Put(workload);
  }
  FindOwners();
  for (const kube::Workload& workload : objects.workloads) {
    if (owners_.contains(KeyOf(workload))) Resize(KeyOf(workload), workload.replicas);
  }
}

bool Controllers::Scale(const std::string& workload, int32_t replicas) {
  Reconcile();
  // An owner that is absent stands for its children, of which the largest is the current one.
  std::vector<const kube::Workload*> children;
  for (const kube::Workload& child : store_.objects.workloads) {
    if (child.meta.controller && owners_.contains(KeyOf(child)) &&
        absl::StrCat(child.meta.namespace_name, "/", child.meta.controller->name) == workload) {
      children.push_back(&child);
    }
  }
  if (!children.empty()) {
    const kube::Workload* current =
        *std::max_element(children.begin(), children.end(), [](const auto* a, const auto* b) {
          return std::tie(a->replicas, a->meta.created) < std::tie(b->replicas, b->meta.created);
        });
    for (const kube::Workload* child : children)
      Resize(KeyOf(*child), child == current ? replicas : 0);
    return true;
  }
  const auto owner = owners_.lower_bound(workload + '/');
  if (owner == owners_.end() || !owner->first.starts_with(workload + '/')) return false;
  Resize(owner->first, replicas);
  return true;
}

void Controllers::Resize(const std::string& owner, int32_t replicas) {
  if (kube::Workload* workload = store_.workloads.Find(owner)) {
    if (std::exchange(workload->replicas, replicas) != replicas) ++store_.revision;
  }
  const int64_t missing = replicas - std::ssize(pods_.ReplicasOf(owner));
  if (missing > 0) Grow(owner, missing);
  if (missing < 0) RemoveReplicas(owner, -missing);
}

void Controllers::Grow(const std::string& owner, int64_t count) {
  const Owner& facts = owners_.at(owner);
  const std::string& stem = facts.reference.name;
  for (int64_t ordinal = 0; count > 0; ++ordinal) {
    const std::string name =
        facts.IsStateful() ? absl::StrCat(stem, "-", ordinal) : FreshName(facts.scope, stem);
    PodEntry* holder = pods_.Find(absl::StrCat(facts.scope, "/", name));
    if (holder == nullptr) {
      Create(Make(owner, name), owner);
    } else if (holder->owner == owner && !holder->counts) {
      pods_.Terminate(*holder, absl::ZeroDuration(), true);
    } else {
      continue;
    }
    --count;
  }
}

void Controllers::RemoveReplicas(const std::string& owner, int64_t count) {
  std::vector<PodEntry*> replicas;
  for (const auto& [serial, entry] : pods_.ReplicasOf(owner)) replicas.push_back(entry);
  const bool stateful = owners_.at(owner).IsStateful();
  // A StatefulSet gives up its highest ordinals, and others their least settled pods.
  std::sort(replicas.begin(), replicas.end(), [&](const PodEntry* a, const PodEntry* b) {
    const kube::Pod& x = pods_[*a];
    const kube::Pod& y = pods_[*b];
    if (stateful) {
      return std::forward_as_tuple(x.meta.name.size(), x.meta.name) >
             std::forward_as_tuple(y.meta.name.size(), y.meta.name);
    }
    return std::tuple(x.node_name.empty(), !x.ready, a->serial) >
           std::tuple(y.node_name.empty(), !y.ready, b->serial);
  });
  replicas.resize(count);
  for (PodEntry* entry : replicas) pods_.Terminate(*entry, GraceOf(pods_[*entry]), false);
}

NewPod Controllers::Make(const std::string& owner, const std::string& name) const {
  const kube::Workload* workload = store_.workloads.Find(owner);
  if (workload == nullptr) return CopyPod(*owners_.at(owner).model, name, store_);
  return {kube::MakePod(*workload, name), kube::MakeClaims(*workload, name)};
}

std::string Controllers::FreshName(const std::string& scope, const std::string& stem) {
  while (true) {
    std::string name = absl::StrCat(stem, "-s", ++names_);
    if (pods_.Find(absl::StrCat(scope, "/", name)) == nullptr) return name;
  }
}

PodEntry& Controllers::Create(NewPod made, const std::string& owner) {
  for (kube::PersistentVolumeClaim& claim : made.claims) {
    if (store_.claims.Find(KeyOf(claim)) == nullptr) store_.claims.Put(std::move(claim));
  }
  made.pod.meta.created = clock_.Now();
  made.pod.meta.uid = absl::StrCat("simulated-", ++uids_);
  return pods_.Add(std::move(made.pod), owner);
}

// A copy keeps what admission added to the pod, such as a sidecar, which its template lacks.
void Controllers::Owe(const PodEntry& entry) {
  if (!entry.counts || entry.owner.empty()) return;
  const kube::Pod& pod = pods_[entry];
  const Owner& owner = owners_.at(entry.owner);
  const std::string name =
      owner.IsStateful() ? pod.meta.name : FreshName(owner.scope, owner.reference.name);
  const bool was_resized = pod.meta.generation > 1 && store_.workloads.Find(entry.owner) != nullptr;
  owed_.push_back(
      {entry.outdated || was_resized ? Make(entry.owner, name) : CopyPod(pod, name, store_),
       entry.owner});
}

void Controllers::Terminate(PodEntry& entry, absl::Duration grace) {
  const bool returns = entry.counts && !entry.owner.empty() && owners_.at(entry.owner).IsStateful();
  if (!returns) Owe(entry);
  pods_.Terminate(entry, grace, returns);
}

void Controllers::Remove(PodEntry& entry) {
  Owe(entry);
  const kube::Pod& pod = pods_[entry];
  for (const kube::Volume& volume : pod.spec.volumes) {
    if (volume.kind != kube::Volume::Kind::kEphemeral) continue;
    const std::string key = ClaimKey(pod, volume);
    if (const auto* claim = store_.claims.Find(key)) store_.volumes.Erase(claim->volume_name);
    store_.claims.Erase(key);
  }
  ReleaseClaims(pod, store_);
  pods_.Remove(entry);
}

// Takes down as many outdated pods as may be unavailable, and returns whether none is left.
bool Controllers::RollOut(const std::string& owner) {
  const PodTable::Set replicas = pods_.ReplicasOf(owner);
  const bool stateful = !replicas.empty() && owners_.at(owner).IsStateful();
  auto room = static_cast<int64_t>(
      stateful ? 1 : std::max<size_t>(replicas.size() / kReplicasPerRolledPod, 1));
  for (const auto& [serial, entry] : replicas) room -= kube::IsHealthy(pods_[*entry]) ? 0 : 1;
  bool done = true;
  for (const auto& [serial, entry] : replicas) {
    const kube::Pod& pod = pods_[*entry];
    if (!entry->outdated || pod.meta.deleted) continue;
    if (!kube::IsHealthy(pod) || room-- > 0) {
      Terminate(*entry, GraceOf(pod));
    } else {
      done = false;
    }
  }
  return done;
}

void Controllers::Reconcile() {
  const auto create_owed = [&] {
    for (Owed& owed : std::exchange(owed_, {})) {
      const kube::Workload* workload = store_.workloads.Find(owed.owner);
      const bool has_enough =
          workload != nullptr && (workload->meta.deleted ||
                                  std::ssize(pods_.ReplicasOf(owed.owner)) >= workload->replicas);
      if (!has_enough) Create(std::move(owed.pod), owed.owner);
    }
  };
  create_owed();
  if (std::exchange(rolled_at_revision_, store_.revision) == store_.revision) return;
  std::erase_if(rolling_, [&](const std::string& owner) { return RollOut(owner); });
  create_owed();
}

}  // namespace plimsoll::autoscaler::simulation
