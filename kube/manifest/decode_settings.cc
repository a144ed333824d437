// Objects that hold settings for other objects.

#include "kube/manifest/decode.h"
#include "kube/manifest/decode_parts.h"

namespace plimsoll::kube {

Namespace DecodeNamespace(Field object) {
  ObjectMeta meta = DecodeMeta(object);
  meta.labels["kubernetes.io/metadata.name"] = meta.name;
  return {meta};
}

ConfigMap DecodeConfigMap(Field object) {
  return {.meta = DecodeNamespacedMeta(object),
          .data = DecodeLabels(object["data"]),
          .source = object.Source()};
}

PriorityClass DecodePriorityClass(Field object) {
  return {.meta = DecodeMeta(object),
          .value = object["value"].Int32().value_or(0),
          .global_default = object["globalDefault"].Bool()};
}

RuntimeClass DecodeRuntimeClass(Field object) {
  const Field scheduling = object["scheduling"];
  return {.meta = DecodeMeta(object),
          .overhead = DecodeResources(object["overhead"]["podFixed"]),
          .node_selector = DecodeLabels(scheduling["nodeSelector"]),
          .tolerations = DecodeEach(scheduling["tolerations"], DecodeToleration)};
}

LimitRange DecodeLimitRange(Field object) {
  LimitRange range{.meta = DecodeNamespacedMeta(object)};
  for (const Field limit : object["spec"]["limits"].Items()) {
    if (limit["type"].Text() != "Container") continue;
    // The API server fills in a missing default request from the others, in this order.
    for (const char* key : {"defaultRequest", "default", "max", "min"}) {
      range.default_requests.merge(DecodeResources(limit[key]));
    }
  }
  return range;
}

}  // namespace plimsoll::kube
