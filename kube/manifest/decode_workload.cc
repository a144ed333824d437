// Workloads, their HorizontalPodAutoscalers and their PodDisruptionBudgets.

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/text.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/kinds.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

int32_t PodsThatJobWants(Field object) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  const int32_t parallelism = spec["parallelism"].Int32(0).value_or(1);
  const std::optional<int32_t> completions = spec["completions"].Int32(0);
  const int32_t succeeded = status["succeeded"].Int32(0).value_or(0);
  if (spec["suspend"].Bool()) return 0;
  for (const char* ending : {"Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"}) {
    if (IsConditionTrue(status, ending)) return 0;
  }
  // Without a count of completions, the first success means that the work has run out.
  if (!completions) return succeeded > 0 ? 0 : parallelism;
  return std::clamp(*completions - succeeded, 0, parallelism);
}

// Those that the DaemonSet controller gives its pods.
void AddDaemonTolerations(PodSpec& spec) {
  const auto tolerate = [&](const char* key, Taint::Effect effect) {
    Toleration toleration{.key = key, .op = Toleration::Operator::kExists, .effect = effect};
    if (std::count(spec.tolerations.begin(), spec.tolerations.end(), toleration) == 0) {
      spec.tolerations.push_back(std::move(toleration));
    }
  };
  tolerate("node.kubernetes.io/not-ready", Taint::Effect::kNoExecute);
  tolerate("node.kubernetes.io/unreachable", Taint::Effect::kNoExecute);
  tolerate("node.kubernetes.io/disk-pressure", Taint::Effect::kNoSchedule);
  tolerate("node.kubernetes.io/memory-pressure", Taint::Effect::kNoSchedule);
  tolerate("node.kubernetes.io/pid-pressure", Taint::Effect::kNoSchedule);
  tolerate(kUnschedulableTaint, Taint::Effect::kNoSchedule);
  if (spec.host_network) {
    tolerate("node.kubernetes.io/network-unavailable", Taint::Effect::kNoSchedule);
  }
}

Pod DecodeWorkloadPod(Field spec, const Workload& workload) {
  const Field pod = spec["template"];
  pod.RejectMisspelt({"metadata", "spec"});
  pod.RejectMisplaced({"labels", "annotations"}, "metadata");
  pod["metadata"].RejectMisspelt({"labels", "annotations"});
  ObjectMeta meta = DecodePodTemplateMeta(pod);
  meta.namespace_name = workload.meta.namespace_name;
  meta.controller = OwnerReference{workload.kind, workload.meta.name};
  if (workload.kind == "Job" && !spec["selector"]) {
    meta.labels.emplace("job-name", workload.meta.name);
    meta.labels.emplace("batch.kubernetes.io/job-name", workload.meta.name);
  }
  if (workload.meta.uid.empty()) RejectStorableTypos(pod);
  return DecodePodBody(pod, std::move(meta));
}

Selector DecodeWorkloadSelector(Field selector, const Workload& workload) {
  if (!selector) {
    return workload.kind == "Job" ? Selector() : SelectorFor(workload.pod_template.meta.labels);
  }
  if (workload.kind == "ReplicationController") return SelectorFor(DecodeLabels(selector));
  return DecodeSelector(selector).value_or(Selector());
}

// Each takes the place of the pod template's volume of the same name.
void AddStatefulClaims(Field templates, Workload& workload) {
  for (const Field field : templates.Items(kMaxShortListItems)) {
    PersistentVolumeClaim claim = DecodeClaim(field);
    claim.to_be_created = true;  // The API server gives a stored template a phase.
    claim.meta.namespace_name = workload.meta.namespace_name;
    const std::string& name = claim.meta.name;
    std::erase_if(workload.pod_template.spec.volumes,
                  [&](const Volume& volume) { return volume.name == name; });
    std::erase_if(workload.claim_templates,
                  [&](const PersistentVolumeClaim& other) { return other.meta.name == name; });
    workload.claim_templates.push_back(std::move(claim));
  }
}

std::optional<PodDisruptionBudget::Share> DecodeShare(Field field) {
  if (!field) return std::nullopt;
  const std::string_view text = field.Text();
  if (!text.ends_with('%')) return PodDisruptionBudget::Share{field.Int32(0).value_or(0)};
  int32_t percent = 0;
  if (!absl::SimpleAtoi(ToAbsl(text.substr(0, text.size() - 1)), &percent) || percent < 0 ||
      percent > 100) {
    field.Invalid(Quote(text) + " must be a whole percentage from 0% to 100%");
  }
  return PodDisruptionBudget::Share{percent, true};
}

std::optional<int32_t> DecodeDisruptionsAllowed(Field status) {
  const std::optional<int32_t> allowed = status["disruptionsAllowed"].Int32();
  // `kubectl create --dry-run` prints a status of zeros that no controller has worked out.
  const bool blank =
      allowed == 0 && status["expectedPods"].Int32() == 0 && !status["observedGeneration"];
  return blank ? std::nullopt : allowed;
}

}  // namespace

Workload DecodeWorkload(Field object, std::string_view kind) {
  const Field spec = object["spec"];
  Workload workload{.meta = DecodeNamespacedMeta(object), .kind = std::string(kind)};
  spec.RejectMisspelt({"replicas", "selector", "template", "parallelism", "completions", "suspend",
                       "volumeClaimTemplates"});
  object.RejectMisplaced({"replicas", "selector", "template", "volumeClaimTemplates"}, "spec");
  RejectMisplacedPodSpec(spec, "template.spec");
  for (const Field part : {spec["template"], spec["template"]["spec"]}) {
    for (const Field stray : {part["replicas"], part["volumeClaimTemplates"]}) {
      if (stray) stray.Invalid("unknown field; it belongs beside \"template\"");
    }
  }
  workload.replicas =
      kind == "Job" ? PodsThatJobWants(object) : spec["replicas"].Int32(0).value_or(1);
  workload.pod_template = DecodeWorkloadPod(spec, workload);
  workload.selector = DecodeWorkloadSelector(spec["selector"], workload);
  workload.claim_templates = DecodeEphemeralClaims(spec["template"], workload.meta.namespace_name);
  workload.update_revision = object["status"]["updateRevision"].String();
  if (kind == "StatefulSet") AddStatefulClaims(spec["volumeClaimTemplates"], workload);
  if (kind == "DaemonSet") AddDaemonTolerations(workload.pod_template.spec);
  return workload;
}

ObjectSet::WorkloadSource DecodeWorkloadSource(Field object, std::string_view kind) {
  const Field spec = object["spec"];
  const Field replicas = spec[kind == "Job" ? "parallelism" : "replicas"];
  ObjectSet::WorkloadSource source{.admission = DecodeAdmissionRequest(spec["template"]),
                                   .replicas_location = replicas.Location(),
                                   .has_replicas = static_cast<bool>(replicas),
                                   .suspended = kind == "Job" && spec["suspend"].Bool()};
  const Field strategy = spec["updateStrategy"];
  const int32_t partition = strategy["rollingUpdate"]["partition"].Int32(0).value_or(0);
  if (spec["paused"].Bool()) {
    source.rollout_hold = "it is paused";
  } else if (strategy["type"].Text() == "OnDelete") {
    source.rollout_hold = "its update strategy is OnDelete";
  } else if (partition > 0) {
    source.rollout_hold = "of its partition";
    source.partition = partition;
  }
  return source;
}

ObjectSet::PodAutoscaler DecodePodAutoscaler(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"scaleTargetRef", "minReplicas", "maxReplicas"});
  const Field target = spec["scaleTargetRef"];
  ObjectSet::PodAutoscaler scaler{.meta = DecodeNamespacedMeta(object),
                                  .target = {target["kind"].String(), target["name"].String()},
                                  .min_replicas = spec["minReplicas"].Int32(0).value_or(1)};
  scaler.max_replicas =
      std::max(scaler.min_replicas, spec["maxReplicas"].Int32(0).value_or(scaler.max_replicas));
  return scaler;
}

PodDisruptionBudget DecodeDisruptionBudget(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"selector", "minAvailable", "maxUnavailable", "unhealthyPodEvictionPolicy"});
  object.RejectMisplaced({"selector", "minAvailable", "maxUnavailable"}, "spec");
  spec.RejectMisplaced({"matchLabels", "matchExpressions"}, "selector");
  object["status"].RejectMisspelt({"disruptionsAllowed"});
  PodDisruptionBudget pdb{
      .meta = DecodeNamespacedMeta(object),
      .selector = DecodeSelector(spec["selector"]),
      .min_available = DecodeShare(spec["minAvailable"]),
      .max_unavailable = DecodeShare(spec["maxUnavailable"]),
      .always_evict_unready =
          spec["unhealthyPodEvictionPolicy"].OneOf({"IfHealthyBudget", "AlwaysAllow"}) == 1,
      .disruptions_allowed = DecodeDisruptionsAllowed(object["status"]),
      .current_healthy = object["status"]["currentHealthy"].Int32().value_or(0),
      .desired_healthy = object["status"]["desiredHealthy"].Int32().value_or(0)};
  if (pdb.min_available && pdb.max_unavailable) {
    spec["maxUnavailable"].Invalid("cannot be set together with minAvailable");
  }
  return pdb;
}

}  // namespace plimsoll::kube
