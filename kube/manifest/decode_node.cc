// Nodes and node groups.

#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/manifest/decode.h"
#include "kube/manifest/decode_parts.h"

namespace plimsoll::kube {
namespace {

Taint DecodeTaint(Field taint) {
  taint.RejectMisspelt({"key", "value", "effect"});
  return {.key = taint["key"].Required().String(),
          .value = taint["value"].String(),
          .effect = DecodeEffect(taint["effect"].Required()).value_or(Taint::Effect::kNoSchedule)};
}

Node DecodeNodeBody(Field object, ObjectMeta meta) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  spec.RejectMisspelt({"providerID", "unschedulable", "taints"});
  status.RejectMisspelt({"capacity", "allocatable", "conditions"});
  if (!IsStored(object)) {
    for (const Field part : {object, object["metadata"], status}) {
      part.RejectMisplaced({"taints", "unschedulable"}, "spec");
    }
    for (const Field part : {object, spec}) {
      part.RejectMisplaced({"capacity", "allocatable", "conditions"}, "status");
    }
    spec.RejectMisplaced({"labels"}, "metadata");
    RejectMisspeltConditions(status);
  }
  return {.meta = std::move(meta),
          .provider_id = spec["providerID"].String(),
          .unschedulable = spec["unschedulable"].Bool(),
          .taints = DecodeEach(spec["taints"], DecodeTaint),
          .capacity = DecodeResources(status["capacity"]),
          .allocatable = DecodeResources(status["allocatable"]),
          .ready = (!FindCondition(status, "Ready") || IsConditionTrue(status, "Ready")) &&
                   !IsConditionTrue(status, "DiskPressure") &&
                   !IsConditionTrue(status, "NetworkUnavailable")};
}

Node DecodeNodeTemplate(Field object) {
  object.RejectUnknown({"apiVersion", "kind", "metadata", "spec", "status"});
  const Field metadata = object["metadata"];
  Node node = DecodeNodeBody(object, {.name = metadata["name"].String(),
                                      .labels = DecodeLabels(metadata["labels"]),
                                      .annotations = DecodeLabels(metadata["annotations"])});
  // One that is pasted from a cluster may have any of a Node's fields.
  if (IsStored(object)) return node;
  metadata.RejectUnknown({"name", "labels", "annotations", "generateName", "namespace", "uid",
                          "resourceVersion", "generation", "creationTimestamp", "finalizers",
                          "ownerReferences", "managedFields"});
  object["spec"].RejectUnknown({"taints", "unschedulable", "providerID", "podCIDR", "podCIDRs"});
  object["status"].RejectUnknown({"capacity", "allocatable", "conditions", "phase", "addresses",
                                  "daemonEndpoints", "nodeInfo", "images", "volumesInUse",
                                  "volumesAttached", "config", "runtimeHandlers", "features",
                                  "declaredFeatures"});
  return node;
}

}  // namespace

Node DecodeNode(Field object) {
  Node node = DecodeNodeBody(object, DecodeMeta(object));
  if (node.allocatable.empty()) node.allocatable = node.capacity;
  return node;
}

NodeGroupManifest DecodeNodeGroup(Field object) {
  const Field spec = object["spec"];
  object.RejectUnknown({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.RejectUnknown(
      {"minSize", "maxSize", "targetSize", "pricePerHour", "nodeSelector", "template"});
  if (!spec) spec.Invalid("is required, with at least maxSize");
  NodeGroupManifest group{.meta = DecodeMeta(object),
                          .min_size = spec["minSize"].Int32(0).value_or(0),
                          .max_size = spec["maxSize"].Required().Int32(0).value_or(0),
                          .target_size = spec["targetSize"].Int32(0),
                          .price_per_hour = spec["pricePerHour"].Number(),
                          .node_selector = DecodeSelector(spec["nodeSelector"]),
                          .source = object.Source()};
  if (group.min_size > group.max_size) {
    spec["minSize"].Invalid(absl::StrCat(group.min_size, " is above maxSize, ", group.max_size));
  }
  if (group.price_per_hour.value_or(0) < 0) spec["pricePerHour"].Invalid("must not be negative");
  if (spec["template"]) group.node_template = DecodeNodeTemplate(spec["template"]);
  return group;
}

}  // namespace plimsoll::kube
