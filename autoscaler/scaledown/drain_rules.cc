#include "autoscaler/scaledown/drain_rules.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "autoscaler/scheduling/wording.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/disruption.h"
#include "kube/live_owner.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kSafeLocalVolumes[] = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
constexpr char kDoNotDisrupt[] = "karpenter.sh/do-not-disrupt";

// A Deployment owns pods directly only where it stands for those that it is short of.
constexpr std::string_view kKnownOwners[] = {"ReplicaSet", "ReplicationController", "StatefulSet",
                                             "Job", "Deployment"};

// Few annotations are kept, and their lengths mostly tell them apart without a look at the text.
absl::string_view Annotation(const kube::ObjectMeta& meta, std::string_view key) {
  for (const auto& [name, value] : meta.annotations) {
    if (name == key) return value;
  }
  return {};
}

Kept KeptBy(const kube::Pod& pod, const char* code, const std::string& why) {
  std::string name = kube::QualifiedName(pod.meta);
  return {.code = code, .message = absl::StrCat("pod ", name, " ", why), .pod = name};
}

bool IsYoungerThan(const kube::Pod& pod, absl::Duration age, absl::Time now) {
  return !pod.meta.created || now - *pod.meta.created < age;
}

// On a pod the mark is "true", or how long it holds.
bool IsMarkedDoNotDisrupt(const kube::Pod& pod, absl::Time now) {
  const absl::string_view mark = Annotation(pod.meta, kDoNotDisrupt);
  if (mark.empty()) return false;
  const std::optional<absl::Duration> span = ParseDuration(std::string(mark));
  return span ? IsYoungerThan(pod, *span, now) : mark == "true";
}

const kube::Volume* UnsafeLocalVolume(const kube::Pod& pod, const LocalVolumes& persistent) {
  for (const kube::Volume& volume : pod.spec.volumes) {
    if (volume.kind != kube::Volume::Kind::kLocal && !persistent.IsHostPath(pod, volume)) continue;
    const std::vector<std::string> safe =
        absl::StrSplit(Annotation(pod.meta, kSafeLocalVolumes), ',');
    if (std::find(safe.begin(), safe.end(), volume.name) == safe.end()) return &volume;
  }
  return nullptr;
}

// A node's pods lie far apart. Each pass follows one more pointer, for all of them at once. GCC
// drops a call to a function that only prefetches, unless it is inlined first.
[[gnu::always_inline]] inline void Prefetch(const std::vector<kube::Pod>& pods,
                                            absl::Span<const PodId> ids) {
  for (const PodId id : ids) {
    __builtin_prefetch(&pods[id].meta.annotations);
    __builtin_prefetch(&pods[id].meta.controller);
    __builtin_prefetch(&pods[id].meta.deleted);
  }
  for (const PodId id : ids) {
    const auto& annotations = pods[id].meta.annotations;
    if (!annotations.empty()) __builtin_prefetch(&*annotations.begin());
  }
  for (const PodId id : ids) {
    const auto& annotations = pods[id].meta.annotations;
    if (annotations.empty()) continue;
    const auto& [key, value] = *annotations.begin();
    __builtin_prefetch(key.data());
    __builtin_prefetch(key.data() + key.size());
    __builtin_prefetch(&value + 1);
  }
}

}  // namespace

bool IsLongTerminating(const kube::Pod& pod, absl::Time now) {
  return pod.meta.deleted && now > *pod.meta.deleted +
                                       absl::Seconds(pod.spec.termination_grace_seconds) +
                                       kTerminationSlack;
}

DrainRules::DrainRules(const ClusterModel& model, const PdbTracker& pdbs)
    : model_(model), pdbs_(pdbs), local_volumes_(model.state.objects) {
  for (const kube::Workload& workload : model.state.objects.workloads) {
    workloads_[{workload.kind, workload.meta.namespace_name, workload.meta.name}] = &workload;
    pins_pods_ = pins_pods_ || !workload.pod_template.node_name.empty();
  }
}

std::optional<Kept> DrainRules::Blocker(NodeId node) const {
  if (std::optional<Kept> kept = NodeBlocker(node)) return kept;
  Prefetch(model_.state.objects.pods, model_.snapshot->Residents(node));
  for (const PodId pod : model_.snapshot->Residents(node)) {
    if (std::optional<Kept> kept = PodBlocker(pod)) return kept;
  }
  const kube::PersistentVolume* volume = local_volumes_.On(model_.NodeOf(node));
  if (volume == nullptr) return std::nullopt;
  return Kept{.code = "LocalVolume",
              .message = absl::StrCat("PersistentVolume ", volume->meta.name,
                                      volume->claim.empty() ? "" : " of claim ", volume->claim,
                                      " has its data on it")};
}

std::optional<Kept> DrainRules::NodeBlocker(NodeId node) const {
  const auto kept = [](const char* code, std::string message) {
    return Kept{.code = code, .message = std::move(message)};
  };
  const kube::ObjectMeta& meta = model_.NodeOf(node).meta;
  const NodeState state = model_.node_states[node];

  if (model_.group_of[node] == kNone) return kept("Unmanaged", "it is in no node group");
  if (Annotation(meta, kube::kScaleDownDisabledAnnotation) == "true") {
    return kept("ScaleDownDisabled",
                absl::StrCat("it is annotated ", kube::kScaleDownDisabledAnnotation));
  }
  if (Annotation(meta, kDoNotDisrupt) == "true") {
    return kept("DoNotDisrupt", absl::StrCat("it is annotated ", kDoNotDisrupt));
  }
  if (state == NodeState::kStarting) return kept("Starting", "it is still starting");
  if (state == NodeState::kUnready && !model_.options.scale_down.unready_enabled &&
      !model_.rules->DueFor(model_.NodeOf(node)).Has(kube::ScaleReason::kUnhealthy)) {
    return kept("ScaleDownDisabled", "it is not ready, and --scale-down-unready-enabled is off");
  }
  return std::nullopt;
}

std::optional<Kept> DrainRules::PodBlocker(PodId id) const {
  const kube::Pod& pod = model_.state.objects.pods[id];
  const Shape& shape = model_.snapshot->ShapeOf(id);
  if (IsLongTerminating(pod, model_.state.now)) return std::nullopt;
  if (IsMarkedDoNotDisrupt(pod, model_.state.now)) {
    return KeptBy(pod, "DoNotDisrupt", absl::StrCat("is annotated ", kDoNotDisrupt));
  }
  if (shape.goes_with_node) return OwnerBlocker(pod);

  const absl::string_view safe = Annotation(pod.meta, kube::kSafeToEvictAnnotation);
  if (safe == "false" || safe == "on-completion") {
    return KeptBy(pod, "NotSafeToEvict",
                  absl::StrCat("is annotated ", kube::kSafeToEvictAnnotation, "=", safe));
  }
  if (pdbs_.Covering(id).size() > 1 && !kube::IgnoresBudgets(pod)) {
    const auto name = [&](size_t i) {
      return kube::QualifiedName(model_.state.objects.budgets[pdbs_.Covering(id)[i]].meta);
    };
    Kept kept = KeptBy(pod, "DisruptionBudget",
                       absl::StrCat("is under both ", name(0), " and ", name(1),
                                    ", so the API server will not evict it"));
    kept.budget = name(0);
    return kept;
  }
  if (!shape.takes_room) return std::nullopt;
  if (shape.NeedsNewPlace() && shape.refused_everywhere != Filter::kPasses) {
    return KeptBy(
        pod, shape.refused_everywhere == Filter::kUnsupported ? "Unsupported" : "NoPlaceForPod",
        absl::StrCat("cannot move: ", DescribeRefusedEverywhere(*model_.snapshot, shape)));
  }
  if (std::optional<Kept> kept = OwnerBlocker(pod)) return kept;
  if (const kube::Workload* owner = pins_pods_ && shape.NeedsNewPlace() ? OwnerOf(pod) : nullptr;
      owner != nullptr && owner->pod_template.node_name == pod.node_name)
    return KeptBy(pod, "NoPlaceForPod", "cannot move: its template has the nodeName of this node");
  return safe == "true" ? std::nullopt : UnmarkedPodBlocker(id);
}

const kube::Workload* DrainRules::OwnerOf(const kube::Pod& pod) const {
  const std::optional<kube::OwnerReference>& owner = pod.meta.controller;
  if (!owner) return nullptr;
  return FindOr(workloads_, {owner->kind, pod.meta.namespace_name, owner->name});
}

std::optional<Kept> DrainRules::OwnerBlocker(const kube::Pod& pod) const {
  const DrainOptions& options = model_.options.drain;
  if (!options.skip_custom_controllers || !pod.meta.controller) return std::nullopt;
  const bool should_be_listed = kube::OwnerShouldBeListed(pod) && !pod.meta.deleted;
  if (!should_be_listed && options.min_replica_count == 0) return std::nullopt;
  const kube::OwnerReference& owner = *pod.meta.controller;
  const kube::Workload* workload = OwnerOf(pod);
  if (workload == nullptr && should_be_listed) {
    return KeptBy(pod, "NoController",
                  absl::StrCat("is owned by ", owner.kind, " ", owner.name,
                               ", which is gone or cannot be read"));
  }
  if (workload == nullptr || !owner.kind.starts_with("Replica") ||
      workload->replicas >= options.min_replica_count) {
    return std::nullopt;
  }
  return KeptBy(pod, "TooFewReplicas",
                absl::StrCat("is one of ", workload->replicas, ", below --min-replica-count"));
}

// The rules that safe-to-evict=true lifts.
std::optional<Kept> DrainRules::UnmarkedPodBlocker(PodId id) const {
  const kube::Pod& pod = model_.state.objects.pods[id];
  const DrainOptions& options = model_.options.drain;
  if (!pod.meta.controller)
    return KeptBy(pod, "NoController", "has no controller to make it again");
  const std::string& kind = pod.meta.controller->kind;
  if (options.skip_custom_controllers &&
      std::find(std::begin(kKnownOwners), std::end(kKnownOwners), kind) == std::end(kKnownOwners)) {
    return KeptBy(pod, "NoController",
                  absl::StrCat("is owned by a ", kind, ", which may not make it again"));
  }
  if (!HasAllowedScheduler(model_.snapshot->ShapeOf(id).pod->spec, model_.options)) {
    return KeptBy(pod, "OtherScheduler",
                  "has a scheduler that is not in --allowed-scheduler-names, so no node would be "
                  "added for it");
  }
  if (options.skip_system_pods && pod.meta.namespace_name == "kube-system" &&
      pdbs_.Covering(id).empty() &&
      IsYoungerThan(pod, options.system_pod_timeout, model_.state.now)) {
    return KeptBy(pod, "SystemPod",
                  absl::StrCat("is in kube-system, has no PodDisruptionBudget, and is not yet ",
                               absl::FormatDuration(options.system_pod_timeout), " old"));
  }
  const kube::Volume* volume =
      options.skip_local_storage ? UnsafeLocalVolume(pod, local_volumes_) : nullptr;
  if (volume == nullptr) return std::nullopt;
  return KeptBy(pod, "LocalStorage", absl::StrCat("would lose its local volume ", volume->name));
}

}  // namespace plimsoll::autoscaler
