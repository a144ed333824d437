// Objects that hold settings for other objects.

#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {

Namespace DecodeNamespace(Field object) {
  ObjectMeta meta = DecodeMeta(object);
  meta.labels["kubernetes.io/metadata.name"] = meta.name;
  return {meta};
}

ConfigMap DecodeConfigMap(Field object) {
  object.RejectMisspelt({"data"});
  return {.meta = DecodeNamespacedMeta(object),
          .data = DecodeLabels(object["data"]),
          .source = object.Source()};
}

PriorityClass DecodePriorityClass(Field object) {
  object.RejectMisspelt({"value", "globalDefault", "preemptionPolicy"});
  if (object["spec"]) object["spec"].Invalid("unknown field; \"value\" goes beside \"metadata\"");
  return {.meta = DecodeMeta(object),
          .value = object["value"].Int32().value_or(0),
          .global_default = object["globalDefault"].Bool(),
          .may_preempt = MayPreempt(object["preemptionPolicy"])};
}

RuntimeClass DecodeRuntimeClass(Field object) {
  const Field scheduling = object["scheduling"];
  object.RejectMisspelt({"overhead", "scheduling"});
  object["overhead"].RejectUnknown({"podFixed"});
  scheduling.RejectMisspelt({"nodeSelector", "tolerations"});
  return {
      .meta = DecodeMeta(object),
      .overhead = DecodeResources(object["overhead"]["podFixed"]),
      .node_selector = DecodeLabels(scheduling["nodeSelector"]),
      .tolerations = DecodeEach(scheduling["tolerations"], DecodeToleration, kMaxShortListItems),
      .location = object.Location()};
}

LimitRange DecodeLimitRange(Field object) {
  LimitRange range{.meta = DecodeNamespacedMeta(object), .location = object.Location()};
  object["spec"].RejectMisspelt({"limits"});
  for (const Field limit : object["spec"]["limits"].Items()) {
    limit.RejectMisspelt({"type", "defaultRequest", "default", "max", "min"});
    if (limit["type"].TextUnlessMisspelt({"Container"}) != "Container") continue;
    // The API server fills in a missing default request from the others, in this order.
    for (const char* key : {"defaultRequest", "default", "max", "min"}) {
      range.default_requests.merge(DecodeResources(limit[key]));
    }
  }
  return range;
}

ResourceQuota DecodeResourceQuota(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"hard", "scopes", "scopeSelector"});
  ResourceQuota quota{.meta = DecodeNamespacedMeta(object),
                      .scoped = !spec["scopes"].Items().empty() ||
                                !spec["scopeSelector"]["matchExpressions"].Items().empty()};
  for (const Field limit : spec["hard"].Members()) {
    if (const std::optional<Quantity> amount = limit.Amount())
      quota.hard.emplace(limit.key(), *amount);
  }
  return quota;
}

}  // namespace plimsoll::kube
