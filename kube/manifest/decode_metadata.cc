// Metadata, conditions and the plain maps and lists that objects are made of.

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "kube/manifest/admission.h"
#include "kube/manifest/decode_parts.h"
#include "kube/quantity_range.h"
#include "kube/resource_hint.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

bool BearsOnScaling(std::string_view annotation) {
  return annotation.starts_with("cluster-autoscaler.kubernetes.io/") ||
         annotation.starts_with("karpenter.sh/") || annotation == kMirrorAnnotation ||
         annotation == kConsumeAnnotations[0] ||
         annotation == "controller.kubernetes.io/pod-deletion-cost";
}

std::optional<OwnerReference> DecodeController(Field references, bool stored) {
  const FieldRange owners = references.Items();
  for (const Field owner : owners) {
    // People who type a sole owner leave the flag out.
    const Field flag = owner["controller"];
    if (flag ? flag.Bool() : !stored && owners.size() == 1) {
      return OwnerReference{owner["kind"].String(), owner["name"].String()};
    }
  }
  return std::nullopt;
}

void DecodeIdentity(Field object, bool namespaced, ObjectMeta& meta) {
  const Field metadata = object["metadata"];
  const bool stored = IsStored(object);
  if (!stored) {
    object.RejectMisspelt({"apiVersion", "metadata", "spec", "status"});
    object.RejectMisplaced({"name", "namespace", "labels", "annotations", "ownerReferences"},
                           "metadata");
    metadata.RejectMisspelt({"name", "namespace", "labels", "annotations", "ownerReferences",
                             "creationTimestamp", "deletionTimestamp"});
    for (const Field stray : {metadata["spec"], metadata["status"]}) {
      if (stray) stray.Invalid("unknown field; it belongs beside \"metadata\"");
    }
    for (const Field owner : metadata["ownerReferences"].Items()) {
      owner.RejectMisspelt({"kind", "name", "controller"});
      owner["kind"].TextUnlessMisspelt({"DaemonSet"});
    }
  }
  meta.name = metadata["name"].Text();
  if (meta.name.empty()) {
    const std::string_view prefix = metadata["generateName"].Text();
    if (prefix.empty() || !namespaced) metadata["name"].Required();
    if (!prefix.empty()) meta.name.append(prefix).push_back(kNameToCome);
  }
  if (namespaced) {
    const std::string_view scope = metadata["namespace"].Text();
    meta.namespace_name = scope.empty() ? object.DefaultNamespace() : scope;
  }
  meta.uid = metadata["uid"].Text();
  meta.controller = DecodeController(metadata["ownerReferences"], stored);
  meta.created = metadata["creationTimestamp"].Time();
  meta.deleted = metadata["deletionTimestamp"].Time();
  meta.generation = metadata["generation"].Int64().value_or(0);
}

ObjectMeta DecodeWholeMeta(Field object, bool namespaced) {
  ObjectMeta meta;
  DecodeIdentity(object, namespaced, meta);
  meta.labels = DecodeLabels(object["metadata"]["labels"]);
  meta.annotations = DecodeLabels(object["metadata"]["annotations"]);
  return meta;
}

}  // namespace

bool IsStored(Field object) { return !object["metadata"]["uid"].Text().empty(); }

ObjectMeta DecodeMeta(Field object) { return DecodeWholeMeta(object, /*namespaced=*/false); }

ObjectMeta DecodeNamespacedMeta(Field object) {
  return DecodeWholeMeta(object, /*namespaced=*/true);
}

ObjectMeta DecodePodTemplateMeta(Field object) {
  const Field metadata = object["metadata"];
  ObjectMeta meta;
  meta.labels = DecodeLabels(metadata["labels"]);
  for (const Field annotation : metadata["annotations"].Members()) {
    if (BearsOnScaling(annotation.key())) {
      meta.annotations.emplace(annotation.key(), annotation.Text());
    }
  }
  return meta;
}

ObjectMeta DecodePodMeta(Field object) {
  ObjectMeta meta = DecodePodTemplateMeta(object);
  DecodeIdentity(object, /*namespaced=*/true, meta);
  return meta;
}

std::vector<std::string> DecodeStrings(Field list) {
  std::vector<std::string> strings;
  for (const Field item : list.Items(std::numeric_limits<size_t>::max())) {
    strings.push_back(item.String());
  }
  return strings;
}

Labels DecodeLabels(Field map) {
  Labels labels;
  for (const Field label : map.Members()) {
    labels.insert_or_assign(labels.end(), std::string(label.key()), label.String());
  }
  return labels;
}

ResourceList DecodeAmounts(Field map) {
  ResourceList resources;
  for (const Field resource : map.Members()) {
    const std::optional<Quantity> amount = resource.Amount();
    // Cpu is added up in millicores. A quota's limit may be larger, since it is only compared.
    static const Quantity kMostCpu = Quantity::FromMilli(std::numeric_limits<int64_t>::max());
    if (amount && resource.key() == kCpu && *amount > kMostCpu && !IsTooLarge(*amount))
      resource.Invalid(Quote(resource.Text()) + kTooLarge + "m");
    if (!amount) continue;
    // MilliValue() saturates for a huge amount, which then stays as it is.
    const Quantity rounded = Quantity::FromMilli(amount->MilliValue(), amount->format());
    resources.insert_or_assign(resources.end(), std::string(resource.key()),
                               std::max(*amount, rounded));
  }
  return resources;
}

ResourceList DecodeResources(Field map) {
  for (const Field resource : map.Members()) {
    const std::string_view meant = IntendedResource(resource.key());
    if (!meant.empty()) resource.Invalid("unknown resource" + DidYouMean(meant));
  }
  return DecodeAmounts(map);
}

void RejectMisspeltConditions(Field status) {
  for (const Field condition : status["conditions"].Items()) {
    condition.RejectMisspelt({"type", "status"});
    condition["type"].TextUnlessMisspelt({"Ready", "DiskPressure", "NetworkUnavailable"});
  }
}

std::optional<Field> FindCondition(Field status, std::string_view type) {
  for (const Field condition : status["conditions"].Items()) {
    if (condition["type"].Text() == type) return condition;
  }
  return std::nullopt;
}

bool IsConditionTrue(Field status, std::string_view type) {
  const std::optional<Field> condition = FindCondition(status, type);
  if (!condition) return false;
  const Field value = (*condition)["status"];
  const std::string_view text = value.Text();
  // Tools that rewrite YAML turn an unquoted True into a boolean.
  return text == "True" || (!text.empty() && text != "False" && text != "Unknown" && value.Bool());
}

}  // namespace plimsoll::kube
