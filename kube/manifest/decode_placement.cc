// The parts of a pod's spec that say where it may run.

#include <algorithm>
#include <utility>

#include "kube/manifest/decode_parts.h"
#include "kube/manifest/input_limits.h"

namespace plimsoll::kube {
namespace {

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

Field RequiredPart(Field affinity) {
  affinity.RejectMisspelt({kRequired, kPreferred});
  return affinity[kRequired];
}

// A stored pod may have these merged in already.
void MergeLabelKeys(Field keys, Requirement::Operator op, const Labels& labels,
                    std::optional<Selector>& selector) {
  for (const Field key : keys.Items(kMaxShortListItems)) {
    const auto label = labels.find(key.Text());
    if (!selector || label == labels.end()) continue;
    std::vector<Requirement>& requirements = selector->requirements;
    Requirement requirement{label->first, op, {label->second}};
    if (std::count(requirements.begin(), requirements.end(), requirement) == 0) {
      requirements.push_back(std::move(requirement));
    }
  }
}

PodAffinityTerm DecodeAffinityTerm(Field field, const Labels& labels) {
  field.RejectMisspelt({"labelSelector", "topologyKey", "namespaces", "namespaceSelector",
                        "matchLabelKeys", "mismatchLabelKeys"});
  PodAffinityTerm term{.selector = DecodeSelector(field["labelSelector"]),
                       .namespaces = DecodeStrings(field["namespaces"]),
                       .namespace_selector = DecodeSelector(field["namespaceSelector"]),
                       .topology_key = field["topologyKey"].String()};
  MergeLabelKeys(field["matchLabelKeys"], Requirement::Operator::kIn, labels, term.selector);
  MergeLabelKeys(field["mismatchLabelKeys"], Requirement::Operator::kNotIn, labels, term.selector);
  return term;
}

std::vector<PodAffinityTerm> DecodeAffinityTerms(Field affinity, const Labels& labels) {
  return DecodeEach(RequiredPart(affinity), [&](Field field) {
    PodAffinityTerm term = DecodeAffinityTerm(field, labels);
    field["topologyKey"].Required();
    return term;
  });
}

int32_t DecodeWeight(Field preferred) {
  constexpr int32_t kMaxWeight = 100;
  return std::clamp(preferred["weight"].Int32().value_or(0), 0, kMaxWeight);
}

void DecodePreferences(Field affinity, const Labels& labels, PodSpec& out) {
  out.preferred_nodes = DecodeEach(affinity["nodeAffinity"][kPreferred], [](Field field) {
    return PreferredNodeTerm{DecodeWeight(field), DecodeNodeSelectorTerm(field["preference"])};
  });
  for (const auto& [name, sign] : {std::pair("podAffinity", 1), {"podAntiAffinity", -1}}) {
    for (const Field field : affinity[name][kPreferred].Items()) {
      out.preferred_pods.push_back(
          {sign * DecodeWeight(field), DecodeAffinityTerm(field["podAffinityTerm"], labels)});
    }
  }
}

bool DecodePolicy(Field policy, bool honor_by_default) {
  const std::optional<int> choice = policy.OneOf({"Honor", "Ignore"});
  return choice ? *choice == 0 : honor_by_default;
}

SpreadConstraint DecodeSpread(Field field, const Labels& labels) {
  field.RejectMisspelt({"labelSelector", "maxSkew", "topologyKey", "whenUnsatisfiable",
                        "minDomains", "matchLabelKeys", "nodeAffinityPolicy", "nodeTaintsPolicy"});
  SpreadConstraint spread{
      .selector = DecodeSelector(field["labelSelector"]),
      .topology_key = field["topologyKey"].Required().String(),
      .max_skew = field["maxSkew"].Int32(1).value_or(1),
      .min_domains = field["minDomains"].Int32(1).value_or(1),
      .required = field["whenUnsatisfiable"].OneOf({"DoNotSchedule", "ScheduleAnyway"}) != 1,
      .honor_node_affinity = DecodePolicy(field["nodeAffinityPolicy"], true),
      .honor_taints = DecodePolicy(field["nodeTaintsPolicy"], false)};
  MergeLabelKeys(field["matchLabelKeys"], Requirement::Operator::kIn, labels, spread.selector);
  return spread;
}

}  // namespace

std::optional<Taint::Effect> DecodeEffect(Field effect) {
  const std::optional<int> choice = effect.OneOf({"NoSchedule", "PreferNoSchedule", "NoExecute"});
  return choice ? std::optional(static_cast<Taint::Effect>(*choice)) : std::nullopt;
}

Toleration DecodeToleration(Field toleration) {
  toleration.RejectMisspelt({"key", "operator", "value", "effect", "tolerationSeconds"});
  const int op = toleration["operator"].OneOf({"Equal", "Exists", "Lt", "Gt"}).value_or(0);
  return {.key = toleration["key"].String(),
          .op = static_cast<Toleration::Operator>(op),
          .value = toleration["value"].String(),
          .effect = DecodeEffect(toleration["effect"])};
}

void DecodePlacement(Field spec, const Labels& labels, PodSpec& out) {
  out.node_selector = DecodeLabels(spec["nodeSelector"]);
  if (const Field affinity = spec["affinity"]) {
    affinity.RejectMisspelt({"nodeAffinity", "podAffinity", "podAntiAffinity"});
    out.node_affinity = DecodeNodeSelector(RequiredPart(affinity["nodeAffinity"]));
    out.affinity = DecodeAffinityTerms(affinity["podAffinity"], labels);
    out.anti_affinity = DecodeAffinityTerms(affinity["podAntiAffinity"], labels);
    DecodePreferences(affinity, labels, out);
  }
  out.spread = DecodeEach(spec["topologySpreadConstraints"],
                          [&](Field field) { return DecodeSpread(field, labels); });
  out.tolerations = DecodeEach(spec["tolerations"], DecodeToleration);
}

}  // namespace plimsoll::kube
