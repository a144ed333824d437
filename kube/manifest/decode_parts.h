// Decoders for the parts that several kinds of object share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "kube/document/field.h"
#include "kube/manifest/input_limits.h"
#include "plimsoll/kube/objects.h"
#include "plimsoll/kube/scale_reason.h"

namespace plimsoll::kube {

// decode(item) for each item of `list`.
template <typename Decode>
auto DecodeEach(Field list, Decode decode, size_t most = kMaxListItems) {
  const FieldRange items = list.Items(most);
  std::vector<decltype(decode(list))> values;
  values.reserve(items.size());
  for (const Field item : items) values.push_back(decode(item));
  return values;
}

// Whether an API server has held the object, as against someone having typed it.
bool IsStored(Field object);

// These take the whole object. DecodeMeta is for a cluster-scoped one. A namespaced one with only a
// generateName is named that and kNameToCome, until admission.
ObjectMeta DecodeMeta(Field object);
ObjectMeta DecodeNamespacedMeta(Field object);
// Of a pod's annotations, keeps only those that bear on scaling.
ObjectMeta DecodePodMeta(Field object);
// A pod template's labels, and those same annotations.
ObjectMeta DecodePodTemplateMeta(Field object);

std::vector<std::string> DecodeStrings(Field list);
Labels DecodeLabels(Field map);
// Rounded up to thousandths, as the API server stores them.
ResourceList DecodeAmounts(Field map);
// The same, for a pod's or a node's: a near miss of a resource's name fails.
ResourceList DecodeResources(Field map);
// For a typed pod or node, whose conditions say whether it is ready.
void RejectMisspeltConditions(Field status);
// The entry of status.conditions with this type. Absent if there is none.
std::optional<Field> FindCondition(Field status, std::string_view type);
bool IsConditionTrue(Field status, std::string_view type);
Condition DecodeCondition(Field condition);
// In Go's syntax, and not negative.
std::optional<absl::Duration> DecodeDuration(Field field, absl::Duration most);
// Each must be one of `allowed`.
ScaleReasons DecodeReasons(Field list, absl::Span<const ScaleReason> allowed);

// A term that is invalid is left out, so what remains matches more and not less.
std::optional<Selector> DecodeSelector(Field selector);
// The same, of a mapping that may have other fields too.
Selector DecodeSelectorTerms(Field selector);
Selector SelectorFor(const Labels& labels);
NodeSelectorTerm DecodeNodeSelectorTerm(Field field);
std::optional<NodeSelector> DecodeNodeSelector(Field selector);

bool MayPreempt(Field policy);
std::optional<Taint::Effect> DecodeEffect(Field effect);
Toleration DecodeToleration(Field toleration);
// The node selector, affinities, spread constraints and tolerations of a pod with these labels.
void DecodePlacement(Field spec, const Labels& labels, PodSpec& out);
// Fails on a member of `field` that belongs in a pod's spec, which is at `home`.
void RejectMisplacedPodSpec(Field field, std::string_view home);
// Fails on typos that an API server may accept, now or in a later version. So it is only for a pod
// or a template that none has stored.
void RejectStorableTypos(Field pod);
// A Pod or a pod template, whose metadata has been read.
Pod DecodePodBody(Field object, ObjectMeta meta);

// Each takes a Pod or a pod template.
std::vector<PodResourceClaim> DecodePodResourceClaims(Field pod);
std::string DecodePodGroupName(Field pod, const Labels& labels);

// A NodeGroup's specs of slices, which name no node.
std::vector<ResourceSlice> DecodeNewNodeSlices(Field list);

// The claim templates of a pod's ephemeral volumes, named after the volumes.
std::vector<PersistentVolumeClaim> DecodeEphemeralClaims(Field pod, const std::string& scope);

}  // namespace plimsoll::kube
