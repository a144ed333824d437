#include "autoscaler/groups/variant_forecast.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/node_traits.h"
#include "kube/resource_pools.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

int64_t CapacityOf(const kube::Node& node, std::string_view resource) {
  const auto found = node.capacity.find(resource);
  if (found == node.capacity.end() || found->second.IsNegative()) return 0;
  return resource == kube::kCpu ? found->second.MilliValue() : found->second.Value();
}

bool HaveSameSizeAndGpus(const kube::Node& a, const kube::Node& b) {
  const auto same = [&](const char* name) { return CapacityOf(a, name) == CapacityOf(b, name); };
  return IsSameSize(a.capacity, b.capacity) && absl::c_all_of(kube::kGpuResources, same) &&
         kube::CountGpus(a.resource_slices) == kube::CountGpus(b.resource_slices);
}

// Storage drivers have zone labels of their own, such as topology.ebs.csi.aws.com/zone.
bool NamesPlace(const std::pair<const std::string, std::string>& label) {
  const std::string& key = label.first;
  return key.ends_with("/zone") || key.ends_with("/zone-id") || key.ends_with("/region");
}

// How a node differs from a variant.
struct Difference {
  bool in_size = false;
  int conflicts = 0;  // Labels that it has with another value.
  int missing = 0;    // Labels and resources that it lacks.
};

Difference Compare(const kube::Node& node, const kube::Node& variant) {
  Difference difference = {.in_size = !IsSameSize(node.capacity, variant.capacity)};
  auto own = node.meta.labels.begin();
  for (const auto& [key, value] : variant.meta.labels) {
    if (key == kube::kHostnameLabel) continue;
    int order = 1;
    while (own != node.meta.labels.end() && (order = own->first.compare(key)) < 0) ++own;
    if (order != 0) {
      ++difference.missing;
    } else if ((own++)->second != value) {
      ++difference.conflicts;
    }
  }
  for (const auto& [name, quantity] : variant.capacity) {
    if (!quantity.IsZero() && CapacityOf(node, name) == 0) ++difference.missing;
  }
  if (node.resource_slices.empty() &&
      !kube::HasPublished(node.pool_drivers, variant.resource_slices))
    ++difference.missing;
  return difference;
}

}  // namespace

quota::Variant ForTracker(const NodeGroup& group, const NodeVariant& variant) {
  return {&variant.node, variant.unsure_labels, KnownPrice(group, &variant)};
}

VariantForecast::VariantForecast(const NodeGroup& group,
                                 const std::vector<const kube::Node*>& members)
    : group_(&group) {
  const bool none_expected =
      absl::c_all_of(group.variants, [](const NodeVariant& variant) { return variant.unlikely; });
  std::map<std::string_view, std::vector<size_t>> by_zone;
  for (size_t i = 0; i < group.variants.size(); ++i) {
    const NodeVariant& variant = group.variants[i];
    if (!variant.unlikely || none_expected) by_zone[ZoneOf(variant.node.meta.labels)].push_back(i);
    for (const std::string& key : variant.unsure_labels)
      sure_parts_.try_emplace(i, variant.node).first->second.meta.labels.erase(key);
  }
  for (auto& [name, expected] : by_zone) zones_.push_back({std::string(name), std::move(expected)});
  ChooseLikelyNodes();
  AssignZones(members);
}

void VariantForecast::ChooseLikelyNodes() {
  const std::vector<NodeVariant>& variants = group_->variants;
  if (variants.size() == 1) {
    zones_[0].likely = variants[0];
    return;
  }
  const std::optional<kube::Node>& given = group_->node_template;
  std::vector<size_t> expected;
  for (const Zone& zone : zones_)
    expected.insert(expected.end(), zone.expected.begin(), zone.expected.end());
  std::vector<std::tuple<int64_t, bool, int32_t, int>> ranks(variants.size());
  for (const size_t i : expected) {
    const kube::Node& node = variants[i].node;
    int64_t of_its_size = 0;
    for (const size_t other : expected)
      of_its_size += HaveSameSizeAndGpus(node, variants[other].node) ? variants[other].members : 0;
    ranks[i] = {of_its_size, given && HaveSameSizeAndGpus(node, *given), variants[i].members,
                given ? -Compare(node, *given).conflicts : 0};
  }
  const auto less_likely = [&](size_t a, size_t b) { return ranks[a] < ranks[b]; };
  const size_t commonest = *absl::c_max_element(expected, less_likely);
  for (Zone& zone : zones_) {
    const size_t local = *absl::c_max_element(zone.expected, less_likely);
    zone.size_of =
        HaveSameSizeAndGpus(variants[local].node, variants[commonest].node) ? local : commonest;
    zone.likely = variants[zone.size_of];
    kube::Labels& labels = zone.likely.node.meta.labels;
    std::erase_if(labels, NamesPlace);
    for (const auto& label : variants[local].node.meta.labels) {
      if (NamesPlace(label)) labels.insert(label);
    }
  }
}

void VariantForecast::AssignZones(const std::vector<const kube::Node*>& members) {
  std::vector<int64_t> sizes(zones_.size());
  for (const kube::Node* member : members) {
    const std::string_view name = ZoneOf(member->meta.labels);
    const auto zone = absl::c_find_if(zones_, [&](const Zone& z) { return z.name == name; });
    if (zone != zones_.end()) {
      ++sizes[zone - zones_.begin()];
    } else if (name.empty()) {
      awaited_zones_[member->meta.name];
    }
  }
  rotation_ = ZoneRotation(std::move(sizes));
  for (auto& [name, zone] : awaited_zones_) zone = rotation_.ZoneAt(first_turn_++);
}

int64_t VariantForecast::CountIn(size_t zone, int64_t nodes) const {
  return rotation_.CountIn(zone, first_turn_ + nodes) - rotation_.CountIn(zone, first_turn_);
}

quota::UncertainNodes VariantForecast::Next(int64_t count) const {
  quota::UncertainNodes nodes;
  for (const NodeVariant& variant : group_->variants)
    nodes.possible.push_back(ForTracker(*group_, variant));
  for (size_t zone = 0; zone < zones(); ++zone) {
    const NodeVariant& likely = LikelyIn(zone);
    nodes.likely.push_back({ForTracker(*group_, likely), CountIn(zone, count)});
  }
  return nodes;
}

const kube::Node& VariantForecast::SurePartOf(size_t variant) const {
  const auto found = sure_parts_.find(variant);
  return found == sure_parts_.end() ? group_->variants[variant].node : found->second;
}

size_t VariantForecast::VariantOf(const kube::Node& member) const {
  const std::vector<NodeVariant>& variants = group_->variants;
  if (variants.size() == 1) return 0;
  const auto awaited = awaited_zones_.find(member.meta.name);
  const std::string_view zone =
      awaited == awaited_zones_.end() ? ZoneOf(member.meta.labels) : zones_[awaited->second].name;
  // Comparing labels is slow, and size and zone mostly settle it.
  const int64_t cpu = CapacityOf(member, kube::kCpu);
  std::vector<size_t> nearest;
  std::pair<bool, bool> least = {true, true};
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::pair distance(cpu != CapacityOf(variants[i].node, kube::kCpu),
                             zone != ZoneOf(variants[i].node.meta.labels));
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    if (distance == least) nearest.push_back(i);
  }
  const auto rank = [&](size_t i) {
    const Difference d = Compare(member, SurePartOf(i));
    // Of two that it wholly matches, the one with more labels says more about it.
    return std::tuple(d.in_size, d.conflicts, d.missing, -std::ssize(SurePartOf(i).meta.labels),
                      variants[i].unlikely, -int64_t{variants[i].members});
  };
  return *absl::c_min_element(nearest, [&](size_t a, size_t b) { return rank(a) < rank(b); });
}

std::vector<const NodeVariant*> VariantForecast::MayBecome(const kube::Node& member,
                                                           bool starting) const {
  if (!starting && Compare(member, SurePartOf(VariantOf(member))).missing == 0) return {};
  const bool awaits_zone = ZoneOf(member.meta.labels).empty() && !zones_.back().name.empty();
  std::vector<const NodeVariant*> matching;
  std::vector<const NodeVariant*> incomplete;
  bool any_matches = false;
  for (const NodeVariant& variant : group_->variants) {
    const Difference difference = Compare(member, variant.node);
    const bool matches = !difference.in_size && difference.conflicts == 0;
    any_matches |= matches;
    if (difference.missing == 0) continue;
    incomplete.push_back(&variant);
    if (matches) matching.push_back(&variant);
  }
  // A size that has been seen in one zone may come in any.
  return any_matches && !awaits_zone ? matching : incomplete;
}

}  // namespace plimsoll::autoscaler
