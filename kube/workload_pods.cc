#include "kube/workload_pods.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "kube/selector_index.h"

namespace plimsoll::kube {
namespace {

// A namespace, then a label's key and value or an owner's kind and name.
using ScopedPair = std::tuple<std::string_view, std::string_view, std::string_view>;
using PodList = std::vector<const Pod*>;

ScopedPair Identity(const Workload& workload) {
  return {workload.meta.namespace_name, workload.kind, workload.meta.name};
}

ScopedPair Owner(const ObjectMeta& meta) {
  return {meta.namespace_name, meta.controller->kind, meta.controller->name};
}

// Pods that are neither finished nor terminating, indexed so that a count visits only candidates.
class LivePods {
 public:
  explicit LivePods(const std::vector<Pod>& pods) {
    std::vector<const ObjectMeta*> metas;
    for (const Pod& pod : pods) {
      if (pod.phase == Pod::Phase::kFinished || pod.meta.deleted) continue;
      live_.push_back(&pod);
      metas.push_back(&pod.meta);
      if (pod.meta.controller) owned_[Owner(pod.meta)].push_back(&pod);
    }
    index_.emplace(std::move(metas));
  }

  PodList Of(const Workload& workload) const {
    if (workload.selector.requirements.empty()) {
      return FindOr(owned_, Identity(workload));
    }
    PodList selected;
    for (const uint32_t id : index_->Select(workload.selector, workload.meta.namespace_name))
      selected.push_back(live_[id]);
    return selected;
  }

 private:
  PodList live_;
  std::optional<LabelIndex> index_;
  absl::flat_hash_map<ScopedPair, PodList> owned_;
};

absl::flat_hash_set<std::string_view> EphemeralVolumes(const Workload& workload) {
  absl::flat_hash_set<std::string_view> names;
  for (const Volume& volume : workload.pod_template.spec.volumes) {
    if (volume.kind == Volume::Kind::kEphemeral) names.insert(volume.name);
  }
  return names;
}

std::string StatefulClaimName(const PersistentVolumeClaim& claim_template, const std::string& pod) {
  return absl::StrCat(claim_template.meta.name, "-", pod);
}

}  // namespace

Pod MakePod(const Workload& workload, const std::string& name) {
  Pod pod = workload.pod_template;
  pod.meta.name = name;
  pod.meta.namespace_name = workload.meta.namespace_name;
  pod.meta.controller = OwnerReference{workload.kind, workload.meta.name};
  const auto ephemeral = EphemeralVolumes(workload);
  for (const PersistentVolumeClaim& claim : workload.claim_templates) {
    if (ephemeral.contains(claim.meta.name)) continue;
    pod.spec.volumes.push_back(
        {claim.meta.name, Volume::Kind::kClaim, StatefulClaimName(claim, name)});
  }
  return pod;
}

PersistentVolumeClaim MakeEphemeralClaim(PersistentVolumeClaim claim, const std::string& pod_name) {
  claim.meta.name = absl::StrCat(pod_name, "-", claim.meta.name);
  claim.meta.controller = OwnerReference{"Pod", pod_name};
  return claim;
}

std::vector<PersistentVolumeClaim> MakeClaims(const Workload& workload,
                                              const std::string& pod_name) {
  std::vector<PersistentVolumeClaim> claims = workload.claim_templates;
  const auto ephemeral = EphemeralVolumes(workload);
  for (PersistentVolumeClaim& claim : claims) {
    claim.meta.namespace_name = workload.meta.namespace_name;
    if (ephemeral.contains(claim.meta.name)) {
      claim = MakeEphemeralClaim(claim, pod_name);
    } else {
      claim.meta.name = StatefulClaimName(claim, pod_name);
    }
  }
  return claims;
}

std::vector<PodResourceClaim> AsWritten(std::vector<PodResourceClaim> claims) {
  std::erase_if(claims,
                [](const PodResourceClaim& claim) { return claim.IsForExtendedResources(); });
  for (PodResourceClaim& claim : claims) claim.generated.reset();
  return claims;
}

OwnerReference OwningWorkload(const Pod& pod) {
  const OwnerReference& owner = *pod.meta.controller;
  const auto hash = pod.meta.labels.find("pod-template-hash");
  if (owner.kind != "ReplicaSet" || hash == pod.meta.labels.end() ||
      !owner.name.ends_with('-' + hash->second)) {
    return owner;
  }
  return {"Deployment", owner.name.substr(0, owner.name.size() - hash->second.size() - 1)};
}

std::string ObjectName(const std::string& kind, const ObjectMeta& meta) {
  return absl::StrCat(kind, "/", QualifiedName(meta));
}

std::string OwnerName(const Pod& pod) {
  if (!pod.meta.controller) return ObjectName("Pod", pod.meta);
  const OwnerReference owner = OwningWorkload(pod);
  return absl::StrCat(owner.kind, "/", pod.meta.namespace_name, "/", owner.name);
}

std::vector<std::vector<size_t>> SelectPods(const std::vector<const Workload*>& workloads,
                                            const std::vector<Pod>& pods) {
  std::vector<std::vector<size_t>> selected(workloads.size());
  if (workloads.empty()) return selected;
  const LivePods live(pods);
  for (size_t i = 0; i < workloads.size(); ++i) {
    for (const Pod* pod : live.Of(*workloads[i])) selected[i].push_back(pod - pods.data());
    std::sort(selected[i].begin(), selected[i].end());
  }
  return selected;
}

std::vector<int32_t> CountMissingPods(const Objects& objects) {
  absl::flat_hash_set<ScopedPair> known;
  for (const Workload& workload : objects.workloads) known.insert(Identity(workload));

  std::optional<LivePods> live;  // Not built for a cluster that has only DaemonSets.
  std::vector<int32_t> missing(objects.workloads.size());
  for (size_t i = 0; i < missing.size(); ++i) {
    const Workload& workload = objects.workloads[i];
    if (workload.kind == "DaemonSet" || workload.meta.deleted) continue;
    if (workload.meta.controller && known.contains(Owner(workload.meta))) continue;
    if (!live) live.emplace(objects.pods);
    missing[i] = static_cast<int32_t>(
        std::max<int64_t>(workload.replicas - std::ssize(live->Of(workload)), 0));
  }
  return missing;
}

void AddMissingPods(const std::vector<int32_t>& missing, Objects& objects) {
  const size_t total = std::accumulate(missing.begin(), missing.end(), size_t{0});
  if (total == 0) return;
  objects.pods.reserve(objects.pods.size() + total);  // Keeps the views below valid.
  absl::flat_hash_set<std::pair<std::string_view, std::string_view>> taken;
  taken.reserve(objects.pods.size() + total);
  for (const Pod& pod : objects.pods) taken.emplace(pod.meta.namespace_name, pod.meta.name);

  std::vector<PersistentVolumeClaim> claims;
  for (size_t i = 0; i < missing.size(); ++i) {
    const Workload& workload = objects.workloads[i];
    for (int64_t ordinal = 0, added = 0; added < missing[i]; ++ordinal) {
      const std::string name = absl::StrCat(workload.meta.name, "-", ordinal);
      if (taken.contains({workload.meta.namespace_name, name})) continue;
      const Pod& pod = objects.pods.emplace_back(MakePod(workload, name));
      taken.emplace(pod.meta.namespace_name, pod.meta.name);
      for (PersistentVolumeClaim& claim : MakeClaims(workload, name)) {
        claims.push_back(std::move(claim));
      }
      ++added;
    }
  }
  AddMissingClaims(std::move(claims), objects);
}

void AddMissingClaims(std::vector<PersistentVolumeClaim> claims, Objects& objects) {
  if (claims.empty()) return;
  absl::flat_hash_set<std::string> taken;
  for (const PersistentVolumeClaim& claim : objects.claims) taken.insert(QualifiedName(claim.meta));
  for (PersistentVolumeClaim& claim : claims) {
    if (taken.insert(QualifiedName(claim.meta)).second) objects.claims.push_back(std::move(claim));
  }
}

}  // namespace plimsoll::kube
