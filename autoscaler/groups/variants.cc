#include "autoscaler/groups/variants.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "autoscaler/groups/learning.h"
#include "autoscaler/groups/machine_choices.h"
#include "autoscaler/groups/node_slices.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/groups/unsure_labels.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using MachineType = GroupHistory::MachineType;
using Source = MachineChoice::Source;
using Zones = std::set<std::string>;

void AddNames(const GroupHistory::Ages& ages, Zones& zones) {
  for (const auto& [zone, age] : ages) zones.insert(zone);
}

// A provider's template can give them only as an annotation: "DRIVER=LIMIT,...", where 0 is none.
std::map<std::string, int32_t> AnnotatedVolumeLimits(const kube::Node& node) {
  const std::string text =
      FindOr(node.meta.annotations, "capacity.cluster-autoscaler.kubernetes.io/csi-driver");
  std::map<std::string, int32_t> limits;
  for (const absl::string_view entry : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> sides = absl::StrSplit(entry, '=');
    if (int32_t limit = 0; absl::SimpleAtoi(sides.second, &limit) && limit > 0)
      limits[std::string(absl::StripAsciiWhitespace(sides.first))] = limit;
  }
  return limits;
}

// A cordon that came with a removal says nothing about the group.
bool AreAllCordoned(const std::vector<const kube::Node*>& members) {
  bool any = false;
  for (const kube::Node* member : members) {
    if (IsBeingRemoved(*member)) continue;
    if (!IsCordoned(*member)) return false;
    any = true;
  }
  return any;
}

// Every kubelet sets the label. Where the cluster has several systems Linux is the likely one.
void AddClusterOs(const ClusterIndex& cluster, MachineChoice& choice) {
  kube::Labels& labels = choice.node.meta.labels;
  const std::string* own = FindOrNull(labels, kOsLabel);
  for (const auto& [key, systems] : cluster.OperatingSystems()) {
    if (own != nullptr) {
      labels.emplace(key, *own);
    } else if (!labels.contains(key)) {
      labels.emplace(key, systems.contains("linux") ? "linux" : *systems.begin());
      for (const std::string_view os : systems) choice.possible[std::string(key)].emplace(os);
    }
  }
}

// Puts each machine that a group may be given in each zone where it may come.
class VariantBuilder {
 public:
  VariantBuilder(const GroupFacts& facts, const GroupHistory& history, const ClusterIndex& cluster,
                 const TemplateOptions& options)
      : facts_(facts),
        history_(history),
        cluster_(cluster),
        options_(options),
        sized_(HasAny(history.present.capacity)),
        cordoned_(!sized_ && AreAllCordoned(facts.members)) {
    AddNames(history.template_zones, zones_);
    AddNames(history.former_zones, zones_);
    for (const MachineType& type : history.machine_types) AddNames(type.zones, zones_);
    CountMembers();
  }

  void Build(NodeGroup& group) && {
    group.node_template.reset();
    group.variants.clear();
    group.volume_limits.clear();
    std::vector<MachineChoice> choices = MachineChoicesOf(facts_, history_, options_);
    SortLikeliestFirst(choices);
    for (MachineChoice& choice : choices) {
      Complete(group.name, choice);
      if (!choice.unlikely) LowerVolumeLimits(choice, group.volume_limits);
      for (const std::string& zone : ZonesOf(choice, group.picks_variant)) {
        AddVariant(choice, zone, group.variants);
      }
    }
    if (group.variants.empty()) return;
    const auto likely = absl::c_find_if(group.variants, [](const auto& v) { return !v.unlikely; });
    const NodeVariant& first = likely == group.variants.end() ? group.variants.front() : *likely;
    group.node_template = first.node;
    for (const std::string& key : first.unsure_labels) group.node_template->meta.labels.erase(key);
    if (group.variants.size() > 1 || !first.unsure_labels.empty() || IsOwnPrice(first))
      return ShareProvidersPrice(group);
    if (first.price_per_hour) {
      group.price_per_hour = first.price_per_hour;
      group.price_source = first.price_source;
    }
    group.variants.clear();
  }

 private:
  // The provider priced its template, or else a member, which says nothing of other machines.
  void ShareProvidersPrice(NodeGroup& group) const {
    const kube::Node* priced =
        facts_.given || facts_.members.empty() ? facts_.Template() : facts_.members.front();
    if (!group.price_per_hour || group.price_source != PriceSource::kProvider || priced == nullptr)
      return;
    kube::Labels machine = priced->meta.labels;
    std::erase_if(machine, [&](const auto& label) {
      return !IsMachineLabel(label.first, options_.gpu_label);
    });
    for (NodeVariant& variant : group.variants) {
      if (variant.price_per_hour || !IsSameSize(variant.node.capacity, priced->capacity) ||
          Contradicts(variant.node.meta.labels, machine, /*any_os=*/true))
        continue;
      variant.price_per_hour = group.price_per_hour;
      variant.price_source = PriceSource::kProvider;
    }
  }

  void CountMembers() {
    const std::vector<MachineType>& types = history_.machine_types;
    for (const kube::Node* member : facts_.members) {
      const size_t type = FindMachineType(*member, types);
      if (type < types.size() && HasAny(member->capacity)) {
        ++members_[&types[type]][ZoneOf(member->meta.labels)];
      }
    }
  }

  // The commonest size, or on a tie the template's, or else the smallest.
  void SortLikeliestFirst(std::vector<MachineChoice>& choices) const {
    if (choices.size() < 2) return;
    std::vector<std::tuple<bool, int32_t, bool, kube::Quantity, size_t>> order;
    for (const MachineChoice& choice : choices) {
      const kube::ResourceList& capacity = choice.node.capacity;
      int32_t of_its_size = 0;
      for (const auto& [type, by_zone] : members_) {
        if (type->outdated || !IsSameSize(capacity, type->capacity)) continue;
        for (const auto& [zone, count] : by_zone) of_its_size += count;
      }
      const bool as_template = sized_ && choice.source != Source::kMembers &&
                               IsSameSize(capacity, history_.present.capacity);
      order.emplace_back(choice.unlikely, -of_its_size, !as_template, FindOr(capacity, kube::kCpu),
                         order.size());
    }
    absl::c_sort(order);
    std::vector<MachineChoice> sorted;
    sorted.reserve(choices.size());
    for (const auto& entry : order) sorted.push_back(std::move(choices[std::get<size_t>(entry)]));
    choices = std::move(sorted);
  }

  // A machine that has yet to show its devices may have as many as any other of the group. Pods
  // count on them only if all the others have some.
  Slices SlicesOfOtherTypes() const {
    Slices most;
    bool all_have = true;
    const auto devices = [](const Slices& slices) {
      size_t count = 0;
      for (const kube::ResourceSlice& slice : slices) count += slice.devices.size();
      return count;
    };
    for (const MachineType& type : history_.machine_types) {
      all_have = all_have && (type.resource_slices || !type.started);
      if (type.resource_slices && devices(*type.resource_slices) > devices(most))
        most = *type.resource_slices;
    }
    for (kube::ResourceSlice& slice : most) slice.unlikely = slice.unlikely || !all_have;
    return most;
  }

  void Complete(const std::string& group, MachineChoice& choice) const {
    kube::Node& node = choice.node;
    if (const kube::Node* given = facts_.Template()) {
      node.meta.annotations.insert(given->meta.annotations.begin(), given->meta.annotations.end());
      node.unschedulable |= given->unschedulable;
    }
    node.unschedulable |= cordoned_;
    if (node.resource_slices.empty()) node.resource_slices = DeclaredSlices(facts_);
    if (choice.type != nullptr && choice.type->resource_slices)
      node.resource_slices = LayOver(node.resource_slices, *choice.type->resource_slices);
    if (node.resource_slices.empty() && (choice.type == nullptr || !choice.type->started))
      node.resource_slices = SlicesOfOtherTypes();
    if (absl::c_none_of(history_.machine_types, [](const MachineType& t) { return t.started; })) {
      AddClusterOs(cluster_, choice);
    }
    FinishTemplate(group, options_, node);
  }

  // What members of the machine show beats what is declared, which beats a guess from others.
  void LowerVolumeLimits(const MachineChoice& choice, std::map<std::string, int32_t>& least) const {
    std::map<std::string, int32_t> limits = choice.volume_limits;
    std::map<std::string, int32_t> declared;
    if (facts_.declared != nullptr) declared = facts_.declared->volume_limits;
    declared.merge(AnnotatedVolumeLimits(choice.node));
    for (const auto& [driver, limit] : declared) {
      if (choice.type == nullptr || !limits.contains(driver)) limits[driver] = limit;
    }
    for (const auto& [driver, limit] : limits) {
      int32_t& known = least.try_emplace(driver, limit).first->second;
      known = std::min(known, limit);
    }
  }

  // Those that the template names come first. "" stands for no zone.
  std::vector<std::string> ZonesOf(const MachineChoice& choice, bool picks_variant) const {
    if (const std::string_view own = ZoneOf(choice.stated); !own.empty()) return {std::string(own)};
    Zones zones;
    if (choice.source == Source::kMembers && !picks_variant) AddNames(choice.type->zones, zones);
    // A provider's template names one zone of many, but a file with variants means what it says.
    if (choice.source == Source::kDeclared && facts_.declared->node_template) {
      AddNames(history_.template_zones, zones);
    }
    const Zones& chosen = zones.empty() ? zones_ : zones;
    if (chosen.empty()) return {""};
    std::vector<std::string> list(chosen.begin(), chosen.end());
    absl::c_stable_partition(
        list, [&](const std::string& zone) { return history_.template_zones.contains(zone); });
    return list;
  }

  void AddZoneLabels(const std::string& zone, kube::Labels& labels) const {
    if (const auto known = history_.zones.find(zone); known != history_.zones.end()) {
      labels.insert(known->second.begin(), known->second.end());
    }
    for (const auto& [other, other_labels] : history_.zones) {
      for (const auto& label : other_labels) {
        if (IsRegionLabel(label.first)) labels.insert(label);
      }
    }
    const bool shown = absl::c_any_of(history_.machine_types, [&](const MachineType& type) {
      return type.started && type.zones.contains(zone);
    });
    if (!shown) cluster_.AddTopologyLabels(labels);
  }

  // The members of a type in a zone count once, for the first variant that they are like. So do
  // those that have no zone yet.
  int32_t TakeMembers(const MachineChoice& choice, const std::string& zone) {
    const auto by_zone = members_.find(choice.type);
    if (by_zone == members_.end()) return 0;
    int32_t count = 0;
    for (const std::string_view name : {std::string_view(zone), std::string_view()}) {
      if (auto entry = by_zone->second.extract(name)) count += entry.mapped();
    }
    return count;
  }

  void AddVariant(const MachineChoice& choice, const std::string& zone,
                  std::vector<NodeVariant>& variants) {
    NodeVariant variant = {.node = choice.node,
                           .price_per_hour = choice.price_per_hour,
                           .members = TakeMembers(choice, zone),
                           .unlikely = choice.unlikely};
    kube::Labels& labels = variant.node.meta.labels;
    AddZoneLabels(zone, labels);
    PossibleLabels possible = choice.possible;
    // New nodes are expected to lose the labels that a roll names, but they may not.
    for (const std::string& key : options_.unshared_labels) {
      if (!sized_ || choice.stated.contains(key)) continue;
      if (IsTopologyLabel(key) && !history_.template_zones.empty()) {
        variant.unlikely |= SelectsLabel(options_.rolls, key, labels) &&
                            !history_.template_zones.contains(zone) &&
                            ZoneOf(choice.stated).empty();
      } else if (auto label = labels.extract(key)) {
        possible[key].insert(label.mapped());
      }
    }
    if (!variant.price_per_hour &&
        !(facts_.declared != nullptr && facts_.declared->price_per_hour)) {
      variant.price_per_hour = cluster_.prices().WorstOf(labels, {}, possible);
      variant.price_source = PriceSource::kList;
    }
    AppendWithUnsureLabels(std::move(variant), possible, cluster_, variants);
  }

  const GroupFacts& facts_;
  const GroupHistory& history_;
  const ClusterIndex& cluster_;
  const TemplateOptions& options_;
  bool sized_;     // The group has a template with a capacity.
  bool cordoned_;  // It has none, and its members are all cordoned.
  Zones zones_;
  std::map<const MachineType*, std::map<std::string_view, int32_t>> members_;
};

}  // namespace

void SetVariants(const GroupFacts& facts, const GroupHistory& history, const ClusterIndex& cluster,
                 const TemplateOptions& options, NodeGroup& group) {
  VariantBuilder(facts, history, cluster, options).Build(group);
}

}  // namespace plimsoll::autoscaler
