#include "autoscaler/scheduling/wording.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/node_classes.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

std::string Amount(const std::string& resource, int64_t amount) {
  amount = std::max<int64_t>(amount, 0);
  if (resource == kube::kCpu) return kube::Quantity::FromMilli(amount).ToString();
  const bool is_bytes = kube::IsMeasuredInBytes(resource);
  using Format = kube::Quantity::Format;
  return kube::Quantity::FromValue(amount, is_bytes ? Format::kBinary : Format::kDecimal)
      .ToString();
}

std::string DescribeShortage(const Draft& draft, const Shape& shape, NodeId node) {
  std::vector<std::string> parts;
  std::vector<std::string> beside_expendable;
  for (const Request& request : shape.requests) {
    const Snapshot::Column& column = draft.snapshot().columns[request.column];
    const int64_t free = draft.Free(request.column)[node];
    if (request.amount <= free || column.is_volume_limit ||
        draft.snapshot().IsServedByDra(request.column, draft.RowOf(node)))
      continue;
    (column.without_preemption ? beside_expendable : parts)
        .push_back(column.name == kube::kPods
                       ? "no room for another pod"
                       : absl::StrCat("needs ", Amount(column.name, request.amount), " ",
                                      column.name, ", has ", Amount(column.name, free), " free"));
  }
  if (!parts.empty()) return absl::StrJoin(parts, "; ");
  return absl::StrJoin(beside_expendable, "; ") + ", and cannot preempt";
}

std::string DescribeVolume(const Draft& draft, PodId pod, NodeId node) {
  const Snapshot& snapshot = draft.snapshot();
  const std::string misfit =
      snapshot.volumes->DescribeMisfit(snapshot.PodAt(pod), *draft.RowOf(node).node);
  return misfit.empty() ? "a volume of the pod cannot be used from the node" : misfit;
}

std::string DescribeTaint(const kube::PodSpec& spec, const kube::Node& node) {
  std::vector<std::string> taints;
  for (const kube::Taint& taint : node.taints) {
    if (taint.effect == kube::Taint::Effect::kPreferNoSchedule) continue;
    if (Tolerates(spec.tolerations, taint)) continue;
    taints.push_back(absl::StrCat(taint.key, taint.value.empty() ? "" : "=", taint.value, ":",
                                  kube::kTaintEffects[static_cast<size_t>(taint.effect)]));
  }
  return absl::StrCat("the pod does not tolerate ", absl::StrJoin(taints, ", "));
}

std::string DescribeNodeAffinity(const kube::PodSpec& spec, const kube::Node& node) {
  for (const auto& [key, value] : spec.node_selector) {
    const auto label = node.meta.labels.find(key);
    if (label == node.meta.labels.end() || label->second != value) {
      return absl::StrCat("the pod selects ", key, "=", value);
    }
  }
  return "the pod's node affinity does not match";
}

std::string KeyOf(const Draft& draft, CounterId counter) {
  const Topology& topology = draft.snapshot().topology;
  return std::string(topology.keys[topology.counters[counter].key].label);
}

std::string DescribeSpread(const Draft& draft, const Shape& shape, NodeId node) {
  const SpreadRule& rule = *std::find_if(
      shape.spread.begin(), shape.spread.end(),
      [&](const SpreadRule& candidate) { return !SpreadAllows(draft, candidate, node); });
  const std::string key = KeyOf(draft, rule.counter);
  if (draft.DomainOf(draft.snapshot().topology.counters[rule.counter].key, node) == kNone) {
    return absl::StrCat("the pod spreads over ", key, ", a label that the node lacks");
  }
  return absl::StrCat("the spread over ", key, " would pass its maxSkew of ", rule.max_skew);
}

std::string DescribePodAffinity(const Draft& draft, const Shape& shape, NodeId node) {
  for (const CounterId counter : shape.repelled_by) {
    const DomainId domain = draft.DomainOf(draft.snapshot().topology.counters[counter].key, node);
    if (domain != kNone && draft.Counts(counter).Get(domain) > 0) {
      return absl::StrCat("anti-affinity with a pod in the same ", KeyOf(draft, counter));
    }
  }
  return "the pods that its affinity asks for are not near";
}

}  // namespace

const char* FilterName(Filter filter) {
  static constexpr const char* kNames[] = {"",
                                           "NodeUnschedulable",
                                           "TaintToleration",
                                           "NodeAffinity",
                                           "NodePorts",
                                           "NodeResourcesFit",
                                           "VolumeRestrictions",
                                           "NodeVolumeLimits",
                                           "VolumeBinding",
                                           "VolumeZone",
                                           "PodTopologySpread",
                                           "InterPodAffinity",
                                           "DynamicResources",
                                           "NodeDeclaredFeatures",
                                           "Unsupported"};
  static_assert(std::size(kNames) == static_cast<size_t>(Filter::kUnsupported) + 1);
  return kNames[static_cast<size_t>(filter)];
}

std::string DescribeRefusedEverywhere(const Snapshot& snapshot, const Shape& shape) {
  const bool by_volume = shape.volumes != nullptr && shape.volumes->refuser != Filter::kPasses;
  std::string why = by_volume ? shape.volumes->why : snapshot.devices->needs[shape.devices].why;
  if (shape.refused_everywhere != Filter::kUnsupported) return why;
  return absl::StrCat(why, ", which Plimsoll does not model");
}

std::string DescribeRefusal(const Draft& draft, PodId pod, NodeId node, Filter filter) {
  const Shape& shape = draft.snapshot().ShapeOf(pod);
  if (shape.refused_everywhere != Filter::kPasses)
    return DescribeRefusedEverywhere(draft.snapshot(), shape);
  switch (filter) {
    case Filter::kNodeUnschedulable:
      return "the node is cordoned";
    case Filter::kTaintToleration:
      return DescribeTaint(shape.pod->spec, *draft.RowOf(node).node);
    case Filter::kNodeAffinity:
      return DescribeNodeAffinity(shape.pod->spec, *draft.RowOf(node).node);
    case Filter::kNodePorts:
      return "a host port that the pod needs is taken";
    case Filter::kNodeResourcesFit:
      return DescribeShortage(draft, shape, node);
    case Filter::kVolumeRestrictions:
      return "another pod uses its ReadWriteOncePod claim";
    case Filter::kNodeVolumeLimits:
      return "the node cannot attach more volumes";
    case Filter::kVolumeBinding:
    case Filter::kVolumeZone:
      return DescribeVolume(draft, pod, node);
    case Filter::kDynamicResources:
      return draft.devices()->DescribeMisfit(shape.devices, node);
    case Filter::kNodeDeclaredFeatures:
      return "the node does not declare " +
             absl::StrJoin(shape.pod->spec.required_features, " and ");
    case Filter::kPodTopologySpread:
      return DescribeSpread(draft, shape, node);
    case Filter::kInterPodAffinity:
      return DescribePodAffinity(draft, shape, node);
    case Filter::kPasses:
    case Filter::kUnsupported:
      break;
  }
  return "";
}

}  // namespace plimsoll::autoscaler
