#include "kube/manifest/rollout.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/manifest/keep_last.h"
#include "kube/manifest/template_change.h"
#include "kube/workload_pods.h"

namespace plimsoll::kube {
namespace {

using PodIds = std::vector<size_t>;

Identity IdentityOf(const Workload& workload) {
  return {workload.kind, workload.meta.namespace_name, workload.meta.name};
}

Identity IdentityOf(const OwnerReference& owner, const ObjectMeta& beside) {
  return {owner.kind, beside.namespace_name, owner.name};
}

absl::flat_hash_map<Identity, size_t> IndexOf(const std::vector<Workload>& workloads) {
  absl::flat_hash_map<Identity, size_t> index;
  for (size_t i = 0; i < workloads.size(); ++i) index[IdentityOf(workloads[i])] = i;
  return index;
}

bool RollsItsPods(const Workload& workload) {
  return workload.kind == "Deployment" || workload.kind == "StatefulSet" ||
         workload.kind == "DaemonSet";
}

int32_t OrdinalOf(const Pod& pod) {
  int32_t ordinal = 0;
  const std::string& name = pod.meta.name;
  return absl::SimpleAtoi(name.substr(name.rfind('-') + 1), &ordinal) ? ordinal : 0;
}

class Rollout {
 public:
  Rollout(const std::vector<StoredWorkload>& stored, ObjectSet& all)
      : all_(all),
        pods_(all.manifests.objects.pods),
        workloads_(all.manifests.objects.workloads),
        index_(IndexOf(workloads_)),
        gone_(pods_.size()) {
    for (const StoredWorkload& each : stored) stored_[IdentityOf(each.workload)] = &each;
    for (const ObjectSet::PodAutoscaler& scaler : all.pod_autoscalers)
      scalers_[IdentityOf(scaler.target, scaler.meta)] = &scaler;
  }

  void Run() {
    std::vector<const Workload*> typed;
    for (const Workload& workload : workloads_) {
      if (!workload.meta.uid.empty() || workload.meta.deleted || workload.kind == "Job") continue;
      if (RollsItsPods(workload) || stored_.contains(IdentityOf(workload)))
        typed.push_back(&workload);
    }
    std::vector<PodIds> selected = SelectPods(typed, pods_);
    for (size_t i = 0; i < typed.size(); ++i) {
      const auto id = static_cast<size_t>(typed[i] - workloads_.data());
      PodIds& own = selected[i];
      std::erase_if(own, [&](size_t pod) { return !Owns(*typed[i], pods_[pod]); });
      if (typed[i]->kind != "DaemonSet") SettleReplicas(id, own);
      if (!RollsItsPods(*typed[i]) || own.empty()) continue;
      ReplaceOutdated(id, own);
      PredictAdmission(id, own);
    }
    EraseMarked(gone_, pods_);
    EraseMarked(gone_, all_.pod_admissions);
  }

 private:
  std::optional<size_t> ControllerOf(const Pod& pod) const {
    if (!pod.meta.controller) return std::nullopt;
    return FindCopy(index_, IdentityOf(*pod.meta.controller, pod.meta));
  }

  // Selectors overlap, as a canary's and a Job's do with a Deployment's.
  bool Owns(const Workload& workload, const Pod& pod) const {
    if (!pod.meta.controller) return false;
    const OwnerReference self{workload.kind, workload.meta.name};
    if (pod.meta.controller == self) return true;
    if (workload.kind != "Deployment" || pod.meta.controller->kind != "ReplicaSet") return false;
    if (const std::optional<size_t> set = ControllerOf(pod))
      return workloads_[*set].meta.controller == self;
    const OwnerReference named = OwningWorkload(pod);
    return named == self || (named.kind == "ReplicaSet" && pod.meta.uid.empty());
  }

  void SettleReplicas(size_t id, const PodIds& own) {
    Workload& workload = workloads_[id];
    const StoredWorkload* stored = FindOr(stored_, IdentityOf(workload));
    const auto running = static_cast<int32_t>(own.size());
    const int32_t present = stored != nullptr ? stored->workload.replicas : running;
    // An apply leaves alone what it does not mention, and an autoscaler goes back to its own count.
    if (!all_.workload_sources[id].has_replicas && (stored != nullptr || running > 0))
      workload.replicas = present;
    if (const ObjectSet::PodAutoscaler* scaler = FindOr(scalers_, IdentityOf(workload))) {
      workload.replicas = std::clamp(std::max(workload.replicas, present), scaler->min_replicas,
                                     scaler->max_replicas);
    }
    if (running > workload.replicas) RemoveSurplus(workload, own);
  }

  // A StatefulSet gives up its highest ordinals, and others their least settled pods.
  void RemoveSurplus(const Workload& workload, PodIds own) {
    const bool stateful = workload.kind == "StatefulSet";
    const auto rank = [&](size_t id) {
      const Pod& pod = pods_[id];
      return std::tuple(stateful ? OrdinalOf(pod) : 0, pod.node_name.empty(), !pod.ready,
                        pod.meta.created, std::string_view(pod.meta.name));
    };
    std::sort(own.begin(), own.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });
    for (size_t i = workload.replicas; i < own.size(); ++i) gone_[own[i]] = 1;
  }

  PodView ViewOfPod(size_t id) const { return {&pods_[id], &all_.pod_admissions[id]}; }
  PodView ViewOfTemplate(size_t id) const {
    return {&workloads_[id].pod_template, &all_.workload_sources[id].admission};
  }

  // The template that the pod was made from, if the input has it.
  std::optional<PodView> MadeFrom(const Pod& pod, size_t id) const {
    if (const std::optional<size_t> set = ControllerOf(pod); set && *set != id)
      return ViewOfTemplate(*set);
    const StoredWorkload* stored = FindOr(stored_, IdentityOf(workloads_[id]));
    if (stored == nullptr) return std::nullopt;
    return PodView{&stored->workload.pod_template, &stored->admission};
  }

  enum class Standing : uint8_t { kCurrent, kOutdated, kRaised };

  Standing StandingOf(size_t pod, size_t id, const std::optional<PodView>& made_from) {
    const PodView wanted = ViewOfTemplate(id);
    if (made_from) {
      const auto [known, added] = alike_.try_emplace(made_from->pod, false);
      if (added) known->second = AreTemplatesAlike(*made_from, wanted);
      return known->second ? Standing::kCurrent : Standing::kOutdated;
    }
    if (MayComeFrom(ViewOfPod(pod), wanted)) return Standing::kCurrent;
    // A vertical autoscaler may have raised it, and new nodes would then be too small.
    const bool raised = workloads_[id].kind == "DaemonSet" &&
                        MayComeFrom(ViewOfPod(pod), wanted, /*may_be_raised=*/true);
    return raised ? Standing::kRaised : Standing::kOutdated;
  }

  void ReplaceOutdated(size_t id, const PodIds& own) {
    const Workload& workload = workloads_[id];
    const ObjectSet::WorkloadSource& source = all_.workload_sources[id];
    int64_t kept = 0;
    for (const size_t pod : own) {
      if (gone_[pod] != 0) continue;
      const std::optional<PodView> old = MadeFrom(pods_[pod], id);
      const Standing standing = StandingOf(pod, id, old);
      const bool held = !source.rollout_hold.empty() && (workload.kind != "StatefulSet" ||
                                                         OrdinalOf(pods_[pod]) < source.partition);
      if (standing == Standing::kCurrent) {
        if (old && !held) Relabel(old->pod->meta, workload.pod_template.meta, pods_[pod].meta);
      } else if (held || standing == Standing::kRaised) {
        ++kept;
      } else {
        gone_[pod] = 1;
      }
    }
    if (kept == 0) return;
    all_.manifests.uncounted.push_back(
        {ObjectName(workload.kind, workload.meta),
         absl::StrCat("its template is not counted for ", Count(kept, "pod"), ", because ",
                      source.rollout_hold.empty()
                          ? "admission may have raised their requests; dump the DaemonSet to tell"
                          : source.rollout_hold)});
  }

  void PredictAdmission(size_t id, const PodIds& own) {
    // The newest pod tells most of what admission does today.
    const size_t newest = *std::max_element(own.begin(), own.end(), [&](size_t a, size_t b) {
      return std::tie(pods_[a].meta.created, pods_[a].meta.name) <
             std::tie(pods_[b].meta.created, pods_[b].meta.name);
    });
    const std::optional<PodView> old = MadeFrom(pods_[newest], id);
    AddWhatAdmissionAdded(ViewOfPod(newest), old ? &*old : nullptr,
                          all_.workload_sources[id].admission, workloads_[id].pod_template.spec);
  }

  // New pods that differ only in metadata fit where the old ones are.
  static void Relabel(const ObjectMeta& old, const ObjectMeta& wanted, ObjectMeta& pod) {
    for (const auto part : {&ObjectMeta::labels, &ObjectMeta::annotations}) {
      for (const auto& [key, value] : old.*part) {
        if (key != "pod-template-hash" && !(wanted.*part).contains(key)) (pod.*part).erase(key);
      }
      for (const auto& [key, value] : wanted.*part) (pod.*part)[key] = value;
    }
  }

  ObjectSet& all_;
  std::vector<Pod>& pods_;
  std::vector<Workload>& workloads_;
  const absl::flat_hash_map<Identity, size_t> index_;
  absl::flat_hash_map<Identity, const StoredWorkload*> stored_;
  absl::flat_hash_map<Identity, const ObjectSet::PodAutoscaler*> scalers_;
  absl::flat_hash_map<const Pod*, bool> alike_;  // By earlier template: whether the typed one is.
  std::vector<uint8_t> gone_;
};

absl::flat_hash_map<std::string, int64_t> CountPodsByOwner(const Objects& objects) {
  const absl::flat_hash_map<Identity, size_t> index = IndexOf(objects.workloads);
  absl::flat_hash_map<std::string, int64_t> counts;
  for (const Pod& pod : objects.pods) {
    if (!pod.meta.controller || pod.meta.deleted || pod.phase == Pod::Phase::kFinished) continue;
    const auto set = index.find(IdentityOf(*pod.meta.controller, pod.meta));
    const bool has_above = set != index.end() && objects.workloads[set->second].meta.controller;
    const OwnerReference owner =
        has_above ? *objects.workloads[set->second].meta.controller : OwningWorkload(pod);
    ++counts[absl::StrCat(owner.kind, "/", pod.meta.namespace_name, "/", owner.name)];
  }
  return counts;
}

}  // namespace

void RollOut(const std::vector<StoredWorkload>& stored, ObjectSet& all) {
  Rollout(stored, all).Run();
}

void RaiseToMinReplicas(ObjectSet& all) {
  if (all.pod_autoscalers.empty()) return;
  Objects& objects = all.manifests.objects;
  const absl::flat_hash_map<Identity, size_t> index = IndexOf(objects.workloads);
  std::optional<absl::flat_hash_map<std::string, int64_t>> running;
  for (const ObjectSet::PodAutoscaler& scaler : all.pod_autoscalers) {
    const std::string target =
        absl::StrCat(scaler.target.kind, "/", scaler.meta.namespace_name, "/", scaler.target.name);
    const auto leave_out = [&](const char* why) {
      all.manifests.uncounted.push_back(
          {ObjectName("HorizontalPodAutoscaler", scaler.meta),
           absl::StrCat("it wants at least ", Count(scaler.min_replicas, "pod"), " of ", target,
                        why)});
    };
    const auto found = index.find(IdentityOf(scaler.target, scaler.meta));
    if (found == index.end()) {
      if (!running) running = CountPodsByOwner(objects);
      if ((*running)[target] < scaler.min_replicas) leave_out(", whose template was not read");
      continue;
    }
    Workload& workload = objects.workloads[found->second];
    if (workload.replicas >= scaler.min_replicas) continue;
    if (workload.replicas == 0 && !workload.meta.uid.empty()) {
      leave_out(", but does nothing while that is scaled to 0");
      continue;
    }
    workload.replicas = scaler.min_replicas;
    all.workload_sources[found->second].live = false;
  }
}

}  // namespace plimsoll::kube
