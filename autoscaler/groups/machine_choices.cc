#include "autoscaler/groups/machine_choices.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "kube/node_group_manifest.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using MachineType = GroupHistory::MachineType;
using MachineTypes = std::vector<MachineType>;
using Source = MachineChoice::Source;

// Whether what its members showed holds for the next node.
bool IsTrusted(const MachineType& type) { return type.ready && !type.outdated && !type.merged; }

// A template with the labels that members have besides, whatever their machine.
MachineChoice FromTemplate(const GroupHistory::Template& given, const GroupHistory& history) {
  MachineChoice choice = {.source = Source::kTemplate,
                          .node = {.meta = {.labels = given.labels},
                                   .taints = given.taints,
                                   .capacity = given.capacity,
                                   .allocatable = given.allocatable},
                          .stated = given.labels};
  kube::Labels& labels = choice.node.meta.labels;
  for (const auto& [key, values] : history.other_labels) {
    for (const auto& [value, age] : values) choice.possible[key].insert(value);
  }
  for (const std::string& key : history.doubted_labels) {
    if (auto label = labels.extract(key)) choice.possible[key].insert(label.mapped());
  }
  for (const auto& [key, value] : history.shared_labels) {
    const auto [label, added] = labels.emplace(key, value);
    if (!added) choice.possible[key].insert(std::exchange(label->second, value));
  }
  return choice;
}

MachineChoice Declared(MachineChoice choice, const kube::NodeGroupManifest::Variant& variant) {
  choice.source = Source::kDeclared;
  choice.node = kube::LayOver(std::move(choice.node), variant.node);
  choice.price_per_hour = variant.price_per_hour;
  for (const auto& [key, value] : variant.node.meta.labels) {
    choice.stated[key] = value;
    choice.possible.erase(key);
  }
  return choice;
}

// Ties between variants go by what they are, and not by where the file lists them.
bool VariantBefore(const kube::NodeGroupManifest::Variant& a,
                   const kube::NodeGroupManifest::Variant& b) {
  const auto key = [](const kube::NodeGroupManifest::Variant& v) {
    return std::tie(v.node.meta.labels, v.node.capacity, v.node.allocatable, v.price_per_hour,
                    v.node.unschedulable);
  };
  if (key(a) != key(b)) return key(a) < key(b);
  return absl::c_lexicographical_compare(a.node.taints, b.node.taints, TaintBefore);
}

// `any_os` is for a template, which may well say Linux of Windows machines.
bool Describes(const MachineChoice& choice, const MachineType& type, bool any_os) {
  const kube::Node& node = choice.node;
  if (type.merged || Contradicts(node.meta.labels, type.labels, any_os)) return false;
  if (choice.source == Source::kDeclared) {
    return IsSameSize(node.capacity, type.capacity) &&
           (!type.started || OffersGpus(node.capacity) == OffersGpus(type.capacity));
  }
  if (IsSameSize(node.capacity, type.capacity)) return true;
  // A template that claims more than its instance type has stays a variant, to be charged.
  const auto is_within = [&](const char* name) {
    return FindOr(node.capacity, name) <= FindOr(type.capacity, name);
  };
  return node.meta.labels.contains(kInstanceTypeLabel) &&
         type.labels.contains(kInstanceTypeLabel) && is_within(kube::kCpu) &&
         is_within(kube::kMemory);
}

void SetOs(const std::string& os, kube::Labels& labels) {
  for (auto& [key, value] : labels) {
    if (IsOsLabel(key)) value = os;
  }
}

// Whether the members' lack of something that the template names shows that it never comes. A
// device at zero is one whose plugin is down, unless the cards are on offer in another form.
bool NeverComes(const std::string& resource, const MachineType& type) {
  if (!IsDevice(resource)) return type.allocatable.contains(resource);
  if (IsGpuResource(resource) && OffersGpus(type.allocatable)) return true;
  return type.started && !type.allocatable.contains(resource);
}

// Makes the choice a machine of this type. Capacity is what quotas charge, so it only rises.
void TakeFromType(const MachineType& type, MachineChoice& choice) {
  kube::Node& node = choice.node;
  for (auto& [name, capacity] : node.capacity) {
    if (NeverComes(name, type)) node.allocatable[name] = {};
  }
  for (const auto& [name, capacity] : type.capacity) {
    if (capacity.IsZero()) continue;
    node.capacity[name] = name == kube::kPods ? capacity : std::max(node.capacity[name], capacity);
  }
  for (const auto& [name, offered] : type.allocatable) {
    if (offered.IsZero()) continue;
    node.allocatable[name] = offered;
    node.capacity[name] = std::max(node.capacity[name], offered);
  }
  if (const std::string* os = FindOrNull(type.labels, kOsLabel)) SetOs(*os, node.meta.labels);
  for (const auto& [key, value] : type.labels) node.meta.labels[key] = value;
  for (const kube::Taint& taint : type.taints) AddTaint(taint, node);
  choice.volume_limits = type.volume_limits;
  choice.type = &type;
  FillAllocatable(node, nullptr);
}

// A machine of no known type is taken to have the labels and taints that all known types have.
void TakeCommonTraits(const MachineTypes& types, bool any_os, MachineChoice& choice) {
  kube::Labels& labels = choice.node.meta.labels;
  const kube::Labels named = labels;
  const bool any_trusted = absl::c_any_of(types, IsTrusted);
  const auto on_all = [&](auto has) {
    return absl::c_all_of(types, [&](const MachineType& type) {
      return type.merged || (any_trusted && !IsTrusted(type)) || has(type);
    });
  };
  for (const MachineType& type : types) {
    for (const auto& label : type.labels) {
      const bool common = on_all([&](const MachineType& other) {
        const std::string* value = FindOrNull(other.labels, label.first);
        return value != nullptr && *value == label.second;
      });
      if (common) {
        labels.insert(label);
        if (any_os && any_trusted && label.first == kOsLabel) SetOs(label.second, labels);
      } else if (!named.contains(label.first)) {
        choice.possible[label.first].insert(label.second);
      }
    }
    for (const kube::Taint& taint : type.taints) {
      const auto has = [&](const MachineType& t) { return absl::c_linear_search(t.taints, taint); };
      if (any_trusted && on_all(has)) AddTaint(taint, choice.node);
    }
  }
}

// Fills in what was not said of a machine's resources from the known type that is most like it.
void TakeResourcesFromNearest(const MachineTypes& types, MachineChoice& choice) {
  kube::Node& node = choice.node;
  const auto rank = [&](const MachineType& type) {
    return std::tuple(!type.merged, IsSameSize(node.capacity, type.capacity), IsTrusted(type));
  };
  const auto nearest = absl::c_max_element(
      types, [&](const MachineType& a, const MachineType& b) { return rank(a) < rank(b); });
  if (nearest == types.end()) return FillAllocatable(node, nullptr);

  for (const auto& resource : nearest->capacity) {
    const auto has = [&](const MachineType& type) {
      return !type.outdated && !FindOr(type.capacity, resource.first).IsZero();
    };
    if (!IsDevice(resource.first) || absl::c_all_of(types, has)) node.capacity.insert(resource);
  }
  const kube::Node model = {.capacity = nearest->capacity, .allocatable = nearest->allocatable};
  FillAllocatable(node, &model);
  choice.volume_limits = nearest->volume_limits;
  if (!IsSameSize(node.capacity, model.capacity)) return;
  for (const char* name : {kube::kCpu, kube::kMemory}) {
    const kube::Quantity offered = FindOr(model.allocatable, name);
    if (!offered.IsZero()) node.allocatable[name] = std::min(node.allocatable[name], offered);
  }
}

// Adds one choice for each type that `said` describes, or else `said` itself.
void AddAsMembersShow(MachineChoice said, const MachineTypes& types, bool any_os,
                      std::vector<MachineChoice>& choices) {
  const size_t before = choices.size();
  for (const MachineType& type : types) {
    if (IsTrusted(type) && Describes(said, type, any_os)) {
      TakeFromType(type, choices.emplace_back(said));
    }
  }
  if (choices.size() > before) return;
  TakeCommonTraits(types, any_os, said);
  TakeResourcesFromNearest(types, said);
  if (HasAny(said.node.capacity)) choices.push_back(std::move(said));
}

// A roll by a label of the type says that the template's machines are to take over from it.
// Limits still charges for it.
bool IsBeingRolled(const MachineType& type, const kube::Labels& stated,
                   const TemplateOptions& options) {
  return absl::c_any_of(options.unshared_labels, [&](const std::string& key) {
    const std::string* named = FindOrNull(stated, key);
    return SelectsLabel(options.rolls, key, type.labels) &&
           (named == nullptr || *named != type.labels.at(key));
  });
}

void AddOtherTypes(const MachineChoice& base, const MachineTypes& types,
                   const TemplateOptions& options, std::vector<MachineChoice>& choices) {
  const bool sized = HasAny(base.node.capacity);
  const bool has_better = sized || absl::c_any_of(types, IsTrusted);
  for (const MachineType& type : types) {
    if (absl::c_any_of(choices, [&](const MachineChoice& c) { return c.type == &type; })) continue;
    MachineChoice& choice = choices.emplace_back(base);
    choice.source = Source::kMembers;
    choice.node.capacity.clear();
    choice.node.allocatable.clear();
    TakeFromType(type, choice);
    choice.unlikely = type.merged || (has_better && !IsTrusted(type)) ||
                      (sized && IsBeingRolled(type, base.stated, options));
  }
}

void AddEarlierTemplates(const GroupHistory& history, std::vector<MachineChoice>& choices) {
  for (const GroupHistory::Template& earlier : history.earlier) {
    MachineChoice choice = FromTemplate(earlier, history);
    choice.source = Source::kEarlierTemplate;
    choice.unlikely = true;
    for (const auto& [key, value] : earlier.labels) choice.node.meta.labels[key] = value;
    AddAsMembersShow(std::move(choice), history.machine_types, /*any_os=*/false, choices);
  }
}

}  // namespace

std::vector<MachineChoice> MachineChoicesOf(const GroupFacts& facts, const GroupHistory& history,
                                            const TemplateOptions& options) {
  const MachineTypes& types = history.machine_types;
  const MachineChoice base = FromTemplate(history.present, history);
  std::vector<MachineChoice> choices;
  if (facts.DeclaresVariants()) {
    std::vector<kube::NodeGroupManifest::Variant> declared = facts.declared->variants;
    absl::c_sort(declared, VariantBefore);
    for (const kube::NodeGroupManifest::Variant& variant : declared) {
      const bool any_os = !variant.node.meta.labels.contains(kOsLabel);
      AddAsMembersShow(Declared(base, variant), types, any_os, choices);
    }
    // A machine with no Node may be of a variant that is no longer declared.
    const size_t likely = choices.size();
    if (facts.has_doubtful) AddOtherTypes(base, types, options, choices);
    for (size_t i = likely; i < choices.size(); ++i) choices[i].unlikely = true;
  } else {
    if (HasAny(base.node.capacity)) AddAsMembersShow(base, types, /*any_os=*/true, choices);
    AddOtherTypes(base, types, options, choices);
  }
  if (!choices.empty()) AddEarlierTemplates(history, choices);
  return choices;
}

}  // namespace plimsoll::autoscaler
