// PodGroups, CapacityBuffers and ProvisioningRequests, and the PodTemplates that they name.

#include <algorithm>
#include <string>
#include <utility>

#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

constexpr size_t kMaxPodSets = 32;

ProvisioningRequest::PodSet DecodePodSet(Field set) {
  set.RejectMisspelt({"podTemplateRef", "count"});
  return {set["podTemplateRef"]["name"].Required().String(),
          set["count"].Required().Int32(1).value_or(0)};
}

}  // namespace

std::string DecodePodGroupName(Field pod, const Labels& labels) {
  if (const Field name = pod["spec"]["schedulingGroup"]["podGroupName"]) return name.String();
  if (const auto label = labels.find("scheduling.x-k8s.io/pod-group"); label != labels.end())
    return label->second;
  const Field annotations = pod["metadata"]["annotations"];
  const Field name = annotations["scheduling.k8s.io/group-name"];
  return (name ? name : annotations["scheduling.volcano.sh/group-name"]).String();
}

PodGroup DecodePodGroup(Field object) {
  const Field spec = object["spec"];
  const Field policy = spec["schedulingPolicy"];
  spec.RejectMisspelt({"schedulingPolicy", "minMember", "minTaskMember"});
  spec.RejectMisplaced({"gang", "minCount"}, "schedulingPolicy");
  policy.RejectMisspelt({"gang", "basic"});
  const Field least = policy["gang"] ? policy["gang"]["minCount"].Required() : spec["minMember"];
  return {
      DecodeNamespacedMeta(object),
      std::max(least.Int32(0).value_or(0) - object["status"]["succeeded"].Int32(0).value_or(0), 0)};
}

PodTemplate DecodePodTemplate(Field object) {
  PodTemplate decoded = {DecodeNamespacedMeta(object)};
  if (object["spec"])
    object["spec"].Invalid("unknown field; a PodTemplate has \"template\" in its place");
  const Field pod = object["template"].Required();
  pod.RejectMisspelt({"metadata", "spec"});
  if (decoded.meta.uid.empty()) RejectStorableTypos(pod);
  decoded.pod = DecodePodBody(pod, DecodePodTemplateMeta(pod));
  decoded.pod.meta.namespace_name = decoded.meta.namespace_name;
  return decoded;
}

CapacityBuffer DecodeCapacityBuffer(Field object) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  spec.RejectMisspelt({"provisioningStrategy", "podTemplateRef", "scalableRef", "replicas",
                       "percentage", "limits"});
  CapacityBuffer buffer = {
      .meta = DecodeNamespacedMeta(object),
      .replicas = spec["replicas"].Int32(0),
      .percentage = spec["percentage"].Int32(0),
      .limits = DecodeResources(spec["limits"]),
      .status = {status["replicas"].Int32(0), status["podTemplateRef"]["name"].String(),
                 status["podTemplateGeneration"].Int64().value_or(0),
                 DecodeEach(status["conditions"], DecodeCondition)}};
  if (const Field strategy = spec["provisioningStrategy"])
    buffer.strategy = strategy.TextUnlessMisspelt({kActiveCapacity});
  if (const Field model = spec["podTemplateRef"])
    buffer.pod_template = model["name"].Required().String();
  if (const Field model = spec["scalableRef"])
    buffer.scalable = {model["kind"].Required().String(), model["name"].Required().String()};
  if (buffer.pod_template.empty() != buffer.scalable.has_value())
    spec.Invalid("must have either podTemplateRef or scalableRef");
  return buffer;
}

ProvisioningRequest DecodeProvisioningRequest(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"provisioningClassName", "podSets", "parameters"});
  const Field class_name = spec["provisioningClassName"].Required();
  if (spec["podSets"].Items().empty()) spec["podSets"].Invalid("must have at least one entry");
  return {DecodeNamespacedMeta(object),
          std::string(IsStored(object) ? class_name.Text()
                                       : class_name.TextUnlessMisspelt(
                                             {kCheckCapacityClass, kAtomicScaleUpClass})),
          DecodeEach(spec["podSets"], DecodePodSet, kMaxPodSets), DecodeLabels(spec["parameters"]),
          DecodeEach(object["status"]["conditions"], DecodeCondition)};
}

}  // namespace plimsoll::kube
