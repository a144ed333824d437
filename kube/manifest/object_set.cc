#include "kube/manifest/object_set.h"

#include <iterator>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/manifest/keep_last.h"
#include "kube/manifest/kinds.h"
#include "kube/manifest/pod_count_limit.h"
#include "kube/manifest/rollout.h"
#include "kube/manifest/uncounted.h"
#include "kube/pod_bytes.h"
#include "kube/resource_pools.h"
#include "kube/workload_pods.h"

namespace plimsoll::kube {
namespace {

// Calls `visit` with the same list of each of `sets`, for each that has no parallel list beside it.
void ForEachPlainList(auto visit, auto&... sets) {
  ForEachKind([&]<typename T, typename Owner>(const Kind& /*kind*/, std::vector<T> Owner::*list,
                                              auto /*decode*/) {
    if constexpr (!std::is_same_v<T, Pod> && !std::is_same_v<T, Workload> &&
                  !std::is_same_v<T, PodTemplate>)
      visit(ListIn(sets, list)...);
  });
  visit(sets.pod_makers...);
}

template <typename T>
void MoveOnto(std::vector<T>& from, std::vector<T>& to) {
  if (to.capacity() < from.size() && to.empty()) {
    to = std::move(from);
    return;
  }
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

template <typename T>
Identity IdentityOf(const T& object) {
  return {"", object.meta.namespace_name, object.meta.name};
}

Identity IdentityOf(const Workload& workload) {
  return {workload.kind, workload.meta.namespace_name, workload.meta.name};
}

Identity IdentityOf(const ObjectSet::PodMaker& maker) {
  return {maker.kind, maker.meta.namespace_name, maker.meta.name};
}

Identity IdentityOf(const ObjectSet::ScenarioSource& source) { return IdentityOf(source.scenario); }

// Drops each object that appears again later, and its entry in the `parallel` lists.
template <typename T, typename... Lists>
void KeepLast(int threads, std::vector<T>& objects, Lists&... parallel) {
  const std::vector<uint8_t> replaced =
      FindReplaced(objects.size(), threads, [&](size_t i) { return IdentityOf(objects[i]); });
  EraseMarked(replaced, objects);
  (EraseMarked(replaced, parallel), ...);
}

void CompleteNames(ObjectSet& all, Admission& admission) {
  Objects& objects = all.manifests.objects;
  const auto complete = [&](auto& list) {
    for (auto& object : list) admission.CompleteName(object.meta.name);
  };
  complete(objects.pods);
  complete(objects.budgets);
  complete(objects.claims);
  complete(all.limit_ranges);
  complete(objects.provisioning_requests);
  complete(objects.buffers);
  for (Workload& workload : objects.workloads) {
    if (!workload.meta.name.ends_with(kNameToCome)) continue;
    const std::string unfinished = workload.meta.name;
    admission.CompleteName(workload.meta.name);
    ObjectMeta& pod = workload.pod_template.meta;
    pod.controller = OwnerReference{workload.kind, workload.meta.name};
    for (auto& [key, value] : pod.labels) {
      if (value == unfinished) value = workload.meta.name;  // A Job's pods have its name.
    }
  }
}

// Returns the stored workloads that later ones replace.
std::vector<StoredWorkload> KeepLastWorkloads(ObjectSet& all, int threads) {
  std::vector<Workload>& workloads = all.manifests.objects.workloads;
  const std::vector<uint8_t> replaced =
      FindReplaced(workloads.size(), threads, [&](size_t i) { return IdentityOf(workloads[i]); });
  std::vector<StoredWorkload> stored;
  std::set<std::string> typed;
  for (size_t i = 0; i < workloads.size(); ++i) {
    Workload& workload = workloads[i];
    if (workload.meta.uid.empty()) {
      if (replaced[i] != 0) typed.insert(ObjectName(workload.kind, workload.meta));
    } else if (replaced[i] != 0) {
      stored.push_back({std::move(workload), std::move(all.workload_sources[i].admission)});
    } else if (std::string name = ObjectName(workload.kind, workload.meta); typed.contains(name)) {
      all.manifests.uncounted.push_back(
          {std::move(name), "the stored one comes later, and wins; give the dump first"});
    }
  }
  EraseMarked(replaced, workloads);
  EraseMarked(replaced, all.workload_sources);
  return stored;
}

void Admit(ObjectSet& all, Admission& admission, int threads, bool roll_out) {
  Objects& objects = all.manifests.objects;
  CompleteNames(all, admission);
  ForEachPlainList([&](auto& list) { KeepLast(threads, list); }, all);
  KeepLast(threads, objects.pods, all.pod_admissions);
  KeepLast(threads, objects.pod_templates, all.template_admissions);
  const std::vector<StoredWorkload> stored = KeepLastWorkloads(all, threads);
  admission.Add(all.priority_classes, all.runtime_classes, all.limit_ranges);
  for (size_t i = 0; i < objects.pods.size(); ++i) {
    admission.LearnFrom(objects.pods[i], all.pod_admissions[i]);
  }
  if (roll_out) RollOut(stored, all);
  RaiseToMinReplicas(all);
  ListUncounted(all);
  std::vector<PersistentVolumeClaim> claims;
  for (size_t i = 0; i < objects.pods.size(); ++i) {
    admission.Admit(all.pod_admissions[i], objects.pods[i]);
    for (PersistentVolumeClaim& claim : all.pod_admissions[i].ephemeral_claims) {
      claims.push_back(MakeEphemeralClaim(std::move(claim), objects.pods[i].meta.name));
    }
  }
  for (size_t i = 0; i < objects.workloads.size(); ++i) {
    admission.Admit(all.workload_sources[i].admission, objects.workloads[i].pod_template);
  }
  for (size_t i = 0; i < objects.pod_templates.size(); ++i)
    admission.Admit(all.template_admissions[i], objects.pod_templates[i].pod);
  AddMissingClaims(std::move(claims), objects);
  SetPoolDrivers(objects);
}

// What an event applies is admitted by the classes of the cluster and of the events up to it.
void AddScenario(ObjectSet::ScenarioSource& source, Admission& admission, Manifests& all) {
  for (size_t i = 0; i < source.applied.size(); ++i) {
    auto* apply = std::get_if<Scenario::Apply>(&source.scenario.events[i].action);
    if (apply == nullptr) continue;
    Admit(source.applied[i], admission, 1, /*roll_out=*/false);
    Manifests& applied = source.applied[i].manifests;
    *apply = {std::move(applied.objects), std::move(applied.node_groups)};
    MoveOnto(applied.warnings, all.warnings);
    MoveOnto(applied.uncounted, all.uncounted);
  }
  all.scenarios.push_back(std::move(source.scenario));
}

absl::Status ExpandWorkloads(ObjectSet& all) {
  std::vector<int32_t> missing = CountMissingPods(all.manifests.objects);
  PodCountLimit limit;
  for (size_t i = 0; i < missing.size(); ++i) {
    if (all.workload_sources[i].live) missing[i] = 0;
    limit.Add(missing[i], BytesPerPod(all.manifests.objects.workloads[i]));
    if (!limit.IsExceeded()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(all.workload_sources[i].replicas_location, ": ",
                     limit.Problem("the pods that workloads are short of")));
  }
  AddMissingPods(missing, all.manifests.objects);
  return absl::OkStatus();
}

}  // namespace

size_t CountObjects(const ObjectSet& object_set) {
  const Manifests& all = object_set.manifests;
  size_t count = all.objects.pods.size() + kWorkloadWeight * all.objects.workloads.size() +
                 all.objects.pod_templates.size() + all.warnings.size();
  ForEachPlainList([&](const auto& list) { count += list.size(); }, object_set);
  return count;
}

void Append(ObjectSet later, ObjectSet& object_set) {
  object_set.objects_seen += later.objects_seen;
  ForEachPlainList([](auto& from, auto& to) { MoveOnto(from, to); }, later, object_set);
  MoveOnto(later.manifests.objects.pods, object_set.manifests.objects.pods);
  MoveOnto(later.pod_admissions, object_set.pod_admissions);
  MoveOnto(later.manifests.objects.workloads, object_set.manifests.objects.workloads);
  MoveOnto(later.workload_sources, object_set.workload_sources);
  MoveOnto(later.manifests.objects.pod_templates, object_set.manifests.objects.pod_templates);
  MoveOnto(later.template_admissions, object_set.template_admissions);
  MoveOnto(later.manifests.warnings, object_set.manifests.warnings);
}

absl::StatusOr<Manifests> Resolve(ObjectSet object_set, int threads, const EarlyCheck& check,
                                  bool roll_out) {
  Admission admission;
  Admit(object_set, admission, threads, roll_out);
  for (ObjectSet::ScenarioSource& source : object_set.scenarios) {
    AddScenario(source, admission, object_set.manifests);
  }
  if (!admission.status().ok()) return admission.status();
  for (const std::string& name : admission.unknown_priority_classes()) {
    object_set.manifests.warnings.push_back(absl::StrCat(
        "PriorityClass ", Quote(name), " is not in the input, so its pods have priority 0"));
  }
  if (check) {
    if (absl::Status status = check(object_set.manifests); !status.ok()) return status;
  }
  if (absl::Status status = ExpandWorkloads(object_set); !status.ok()) return status;
  return std::move(object_set.manifests);
}

}  // namespace plimsoll::kube
