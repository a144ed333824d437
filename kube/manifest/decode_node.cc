// Nodes, node groups and their prices.

#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

Taint DecodeTaint(Field taint) {
  taint.RejectMisspelt({"key", "value", "effect"});
  return {.key = taint["key"].Required().String(),
          .value = taint["value"].String(),
          .effect = DecodeEffect(taint["effect"].Required()).value_or(Taint::Effect::kNoSchedule)};
}

std::optional<absl::Time> NotReadySince(Field status) {
  const std::optional<Field> ready = FindCondition(status, "Ready");
  if (!ready || IsConditionTrue(status, "Ready")) return std::nullopt;
  return (*ready)["lastTransitionTime"].Time();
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
                   !IsConditionTrue(status, "NetworkUnavailable"),
          .declared_features = DecodeStrings(status["declaredFeatures"]),
          .not_ready_since = NotReadySince(status)};
}

Node DecodeNodeTemplate(Field object) {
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

std::optional<double> DecodePrice(Field price) {
  const std::optional<double> number = price.Number();
  if (number.value_or(0) < 0) price.Invalid("must not be negative");
  return number;
}

NodeGroupManifest::Variant DecodeVariant(Field variant) {
  variant.RejectUnknown(
      {"apiVersion", "kind", "metadata", "spec", "status", "pricePerHour", "resourceSlices"});
  variant["spec"].RejectMisplaced({"pricePerHour"}, "variants[]");
  Node node = DecodeNodeTemplate(variant);
  node.resource_slices = DecodeNewNodeSlices(variant["resourceSlices"]);
  return {std::move(node), DecodePrice(variant["pricePerHour"])};
}

PriceList::Entry DecodePriceEntry(Field entry) {
  entry.RejectUnknown({"matchLabels", "matchExpressions", "pricePerHour"});
  return {DecodeSelectorTerms(entry), DecodePrice(entry["pricePerHour"].Required())};
}

std::map<std::string, int32_t> DecodeVolumeLimits(Field limits) {
  std::map<std::string, int32_t> by_driver;
  const FieldRange drivers = limits.Members();
  if (drivers.size() > kMaxShortListItems) {
    limits.Invalid(absl::StrCat("has more drivers than the limit of ", kMaxShortListItems));
    return by_driver;
  }
  for (const Field limit : drivers) {
    by_driver[std::string(limit.key())] = limit.Required().Int32(0).value_or(0);
  }
  return by_driver;
}

}  // namespace

Node DecodeNode(Field object) {
  Node node = DecodeNodeBody(object, DecodeMeta(object));
  if (node.allocatable.empty()) node.allocatable = node.capacity;
  return node;
}

PriceList DecodePriceList(Field object) {
  object.RejectMisplaced({"prices"}, "spec");
  object.RejectUnknown({"apiVersion", "kind", "metadata", "spec", "status"});
  object["spec"].RejectUnknown({"prices"});
  if (!object["spec"]["prices"]) object["spec"]["prices"].Invalid("is required");
  return {DecodeMeta(object), DecodeEach(object["spec"]["prices"], DecodePriceEntry, kMaxPrices),
          object.Source()};
}

NodeGroupManifest DecodeNodeGroup(Field object) {
  const Field spec = object["spec"];
  object.RejectUnknown({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.RejectUnknown({"minSize", "maxSize", "targetSize", "pricePerHour", "nodeSelector",
                      "template", "variants", "volumeLimits", "resourceSlices"});
  if (!spec) spec.Invalid("is required");
  NodeGroupManifest group{
      .meta = DecodeMeta(object),
      .min_size = spec["minSize"].Int32(0).value_or(0),
      .max_size = spec["maxSize"].Int32(0).value_or(0),
      .target_size = spec["targetSize"].Int32(0),
      .price_per_hour = DecodePrice(spec["pricePerHour"]),
      .node_selector = DecodeSelector(spec["nodeSelector"]),
      .source = object.Source(),
      .variants = DecodeEach(spec["variants"], DecodeVariant, kMaxShortListItems),
      .volume_limits = DecodeVolumeLimits(spec["volumeLimits"]),
      .has_max_size = !spec["maxSize"].Text().empty(),
      .resource_slices = DecodeNewNodeSlices(spec["resourceSlices"])};
  if (group.has_max_size && group.min_size > group.max_size) {
    spec["minSize"].Invalid(absl::StrCat(group.min_size, " is above maxSize, ", group.max_size));
  }
  if (const Field node = spec["template"]) {
    node.RejectUnknown({"apiVersion", "kind", "metadata", "spec", "status"});
    group.node_template = DecodeNodeTemplate(node);
  }
  return group;
}

}  // namespace plimsoll::kube
