#include "autoscaler/scheduling/node_classes.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "autoscaler/scheduling/interner.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Operator = kube::Requirement::Operator;

// The spaces keep these apart from any real label.
constexpr std::string_view kNameKey = "metadata name";
constexpr std::string_view kOtherValue = "other value";

std::vector<kube::Taint> FilteringTaints(const kube::Node& node) {
  std::vector<kube::Taint> taints = node.taints;
  std::erase_if(taints, [](const kube::Taint& taint) {
    return taint.effect == kube::Taint::Effect::kPreferNoSchedule;
  });
  return taints;
}

}  // namespace

bool Tolerates(const std::vector<kube::Toleration>& tolerations, const kube::Taint& taint) {
  return std::any_of(tolerations.begin(), tolerations.end(), [&](const kube::Toleration& t) {
    if (t.effect && *t.effect != taint.effect) return false;
    if (!t.key.empty() && t.key != taint.key) return false;
    return t.op == kube::Toleration::Operator::kExists ||
           (t.op == kube::Toleration::Operator::kEqual && t.value == taint.value);
  });
}

void NodeClasses::MentionKey(std::string_view key) { keys_[key]; }

void NodeClasses::Mention(const kube::Labels& pairs) {
  for (const auto& [key, value] : pairs) keys_[key].classes_by_value[value];
}

void NodeClasses::MentionFeature(std::string_view feature) { lacking_.try_emplace(feature, 0); }

void NodeClasses::Mention(const kube::NodeSelectorTerm& term) {
  for (const kube::Requirement& r : term.labels.requirements) Mention(r.key, r);
  for (const kube::Requirement& r : term.fields.requirements) Mention(kNameKey, r);
}

void NodeClasses::Mention(const kube::NodeSelector& selector) {
  for (const kube::NodeSelectorTerm& term : selector) Mention(term);
}

void NodeClasses::Mention(std::string_view key, const kube::Requirement& requirement) {
  Key& entry = keys_[key];
  entry.numeric |= requirement.op == Operator::kGt || requirement.op == Operator::kLt;
  for (const std::string& value : requirement.values) entry.classes_by_value[value];
}

NodeClasses::Signature NodeClasses::SignatureOf(const kube::Node& node, bool is_template) const {
  Signature signature;
  const auto add = [&](std::string_view key, std::string_view value) {
    const auto entry = keys_.find(key);
    if (entry == keys_.end()) return;
    const bool matters = entry->second.numeric || entry->second.classes_by_value.contains(value);
    signature.emplace_back(key, matters ? value : kOtherValue);
  };
  for (const auto& [key, value] : node.meta.labels) {
    if (!is_template || key != kube::kHostnameLabel) add(key, value);
  }
  if (is_template) add(kube::kHostnameLabel, kOtherValue);
  add(kNameKey, is_template ? kOtherValue : node.meta.name);
  return signature;
}

NodeClasses::Features NodeClasses::MissingFrom(const kube::Node& node) const {
  Features missing;
  for (const auto& [feature, classes] : lacking_) {
    if (std::count(node.declared_features.begin(), node.declared_features.end(), feature) == 0)
      missing.push_back(feature);
  }
  return missing;
}

std::vector<ClassId> NodeClasses::Classify(const std::vector<const kube::Node*>& nodes,
                                           const std::vector<Template>& templates) {
  // Where no node declares any feature, the scheduler is too old to ask for one.
  const bool asks =
      !lacking_.empty() && std::any_of(nodes.begin(), nodes.end(), [](const kube::Node* node) {
        return !node->declared_features.empty();
      });
  Interner<std::vector<kube::Taint>> taint_sets;
  Interner<std::tuple<Signature, uint32_t, bool, Features>> classes;
  std::vector<ClassId> class_of;
  const auto add = [&](const kube::Node& node, bool is_template, const kube::Node* declaring) {
    class_of.push_back(classes.Intern(
        {SignatureOf(node, is_template), taint_sets.Intern(FilteringTaints(node)),
         node.unschedulable, asks && declaring != nullptr ? MissingFrom(*declaring) : Features()}));
  };
  for (const kube::Node* node : nodes) add(*node, /*is_template=*/false, node);
  for (const auto& [node, model] : templates)
    add(*node, /*is_template=*/true, node->declared_features.empty() ? model : node);

  none_ = all_ = uncordoned_ = ClassSet(classes.size());
  for (auto& [name, key] : keys_) key.present = none_;
  for (auto& [feature, lacking] : lacking_) lacking = none_;
  for (auto& taints : std::move(taint_sets).Values()) {
    classes_by_taints_.emplace_back(std::move(taints), std::vector<ClassId>());
  }
  for (ClassId id = 0; id < classes.size(); ++id) {
    const auto& [signature, taint_set, cordoned, missing] = classes[id];
    for (const std::string_view feature : missing) lacking_.at(feature).Add(id);
    all_.Add(id);
    if (!cordoned) uncordoned_.Add(id);
    classes_by_taints_[taint_set].second.push_back(id);
    for (const auto& [key, value] : signature) {
      Key& entry = keys_[key];
      entry.present.Add(id);
      entry.classes_by_value[value].push_back(id);
    }
  }
  return class_of;
}

const ClassSet& NodeClasses::Having(std::string_view key) const { return keys_.at(key).present; }

void NodeClasses::AddMatching(std::string_view key, std::string_view value,
                              ClassSet& classes) const {
  for (const ClassId id : keys_.at(key).classes_by_value.at(value)) classes.Add(id);
}

ClassSet NodeClasses::Matching(std::string_view key, const kube::Requirement& requirement) const {
  ClassSet classes = none_;
  switch (requirement.op) {
    case Operator::kIn:
    case Operator::kNotIn:
      for (const std::string& value : requirement.values) AddMatching(key, value, classes);
      break;
    case Operator::kExists:
    case Operator::kDoesNotExist:
      classes = Having(key);
      break;
    case Operator::kGt:
    case Operator::kLt:
      for (const auto& [value, ids] : keys_.at(key).classes_by_value) {
        const kube::Labels label = {{requirement.key, std::string(value)}};
        if (kube::Matches(requirement, label)) AddMatching(key, value, classes);
      }
      break;
  }
  if (requirement.op != Operator::kNotIn && requirement.op != Operator::kDoesNotExist) {
    return classes;
  }
  ClassSet others = all_;
  return others -= classes;
}

ClassSet NodeClasses::Matching(const kube::Labels& pairs) const {
  ClassSet classes = all_;
  for (const auto& [key, value] : pairs) {
    ClassSet having = none_;
    AddMatching(key, value, having);
    classes &= having;
  }
  return classes;
}

ClassSet NodeClasses::Matching(const kube::NodeSelectorTerm& term) const {
  if (term.labels.requirements.empty() && term.fields.requirements.empty()) return none_;
  ClassSet every = all_;
  for (const kube::Requirement& r : term.labels.requirements) every &= Matching(r.key, r);
  for (const kube::Requirement& r : term.fields.requirements) every &= Matching(kNameKey, r);
  return every;
}

ClassSet NodeClasses::Matching(const kube::NodeSelector& selector) const {
  ClassSet any = none_;
  for (const kube::NodeSelectorTerm& term : selector) any |= Matching(term);
  return any;
}

ClassSet NodeClasses::Declaring(const std::vector<std::string>& features) const {
  ClassSet classes = all_;
  for (const std::string& feature : features) classes -= lacking_.at(feature);
  return classes;
}

const ClassSet& NodeClasses::Tolerated(const std::vector<kube::Toleration>& tolerations) {
  const auto [entry, added] = tolerated_.try_emplace({&tolerations}, none_);
  if (added) {
    const auto tolerated = [&](const kube::Taint& taint) { return Tolerates(tolerations, taint); };
    for (const auto& [taints, ids] : classes_by_taints_) {
      if (!std::all_of(taints.begin(), taints.end(), tolerated)) continue;
      for (const ClassId id : ids) entry->second.Add(id);
    }
  }
  return entry->second;
}

}  // namespace plimsoll::autoscaler
