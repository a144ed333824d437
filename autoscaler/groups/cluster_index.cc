#include "autoscaler/groups/cluster_index.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "autoscaler/groups/node_traits.h"
#include "kube/resource_pools.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

std::string_view RegionOf(const kube::Labels& labels) {
  const std::string* region = FindOrNull(labels, kube::kRegionLabel);
  if (region == nullptr) region = FindOrNull(labels, kube::kBetaRegionLabel);
  return region == nullptr ? std::string_view() : *region;
}

}  // namespace

ClusterIndex::ClusterIndex(const kube::Objects& objects)
    : nodes_(objects.nodes),
      pods_(objects.pods),
      device_classes_(objects.device_classes),
      csi_nodes_(objects.csi_nodes.size()),
      policies_(objects.disruption_policies),
      prices_(objects.price_lists) {
  for (const kube::ResourcePool& pool : kube::PoolsOf(objects.resource_slices)) {
    for (const kube::ResourceSlice* slice : pool.slices) {
      if (pool.complete && !slice->nodes.name.empty())
        slices_by_node_[slice->nodes.name].push_back(slice);
    }
  }
  for (size_t i = 0; i < policies_.size(); ++i) {
    if (policies_[i].replace.matching) rolling_policies_.Add("", policies_[i].selector, i);
  }
  for (const kube::CsiNode& csi : objects.csi_nodes) csi_nodes_[csi.meta.name] = &csi;
  for (const kube::CapacityQuota& quota : objects.quotas) {
    // Both a class's name and an extended resource's have a slash.
    for (const auto& [resource, limit] : quota.hard)
      limits_devices_ |= !device_classes_.empty() && absl::StrContains(resource, '/');
    for (const kube::Requirement& requirement : quota.selector.requirements) {
      quota_keys_.insert(requirement.key);
      if (!quota.hard.empty()) hard_quotas_by_key_[requirement.key].push_back(&quota.selector);
      for (const std::string& value : requirement.values) {
        quota_labels_.emplace(requirement.key, value);
      }
    }
  }
}

std::vector<kube::Selector> ClusterIndex::RollsOf(const std::vector<const kube::Node*>& members,
                                                  const kube::Labels& labels) const {
  std::set<size_t> found;
  const auto look_up = [&](const kube::Labels& own) {
    for (const size_t policy : rolling_policies_.Matching("", own)) found.insert(policy);
  };
  look_up(labels);
  for (const kube::Node* member : members) look_up(member->meta.labels);
  std::vector<kube::Selector> rolls;
  for (const size_t policy : found) rolls.push_back(*policies_[policy].replace.matching);
  return rolls;
}

bool ClusterIndex::IsToleratedByName(std::string_view key) const {
  return absl::c_any_of(pods_, [&](const kube::Pod& pod) {
    return absl::c_any_of(pod.spec.tolerations, [&](const auto& one) { return one.key == key; }) &&
           (!pod.meta.controller || pod.meta.controller->kind != "DaemonSet");
  });
}

const std::map<std::string, int32_t>* ClusterIndex::VolumeLimitsOf(std::string_view node) const {
  const auto found = csi_nodes_.find(node);
  return found == csi_nodes_.end() ? nullptr : &found->second->volume_limits;
}

absl::Span<const kube::Selector* const> ClusterIndex::HardQuotasOn(std::string_view key) const {
  const auto found = hard_quotas_by_key_.find(key);
  if (found == hard_quotas_by_key_.end()) return {};
  return found->second;
}

const std::vector<const kube::ResourceSlice*>& ClusterIndex::SlicesOf(std::string_view node) const {
  static const std::vector<const kube::ResourceSlice*> none;
  const auto found = slices_by_node_.find(node);
  return found == slices_by_node_.end() ? none : found->second;
}

bool ClusterIndex::HasClassFor(const std::string& driver) const {
  const auto names_driver = [&](const std::string& text) {
    return absl::StrContains(text, driver);
  };
  return absl::c_any_of(device_classes_, [&](const kube::DeviceClass& each) {
    return each.selectors.empty() || absl::c_any_of(each.selectors, names_driver);
  });
}

bool ClusterIndex::BearsOnLimits(std::string_view key) const {
  return quota_keys_.contains(key) || prices_.labels().contains(key);
}

bool ClusterIndex::IsNamedByQuotaOrPrice(std::string_view key, const std::string& value) const {
  const std::set<std::string>* priced = FindOrNull(prices_.labels(), key);
  return quota_labels_.contains({key, value}) || (priced != nullptr && priced->contains(value));
}

void ClusterIndex::AddTopologyLabels(kube::Labels& labels) const {
  const std::string_view zone = ZoneOf(labels);
  if (zone.empty() && RegionOf(labels).empty()) return;
  const NodeSurvey& survey = Survey();
  if (const auto known = survey.by_zone.find(zone); known != survey.by_zone.end()) {
    for (const auto& [key, values] : known->second) {
      if (values.size() == 1) labels.emplace(key, *values.begin());
    }
  }
  const std::string_view region = RegionOf(labels);
  for (const auto& [key, is_alias] : survey.is_alias) {
    const std::string_view value = IsRegionLabel(key) ? region : zone;
    if (is_alias && !value.empty()) labels.emplace(key, value);
  }
}

const ClusterIndex::NodeSurvey& ClusterIndex::Survey() const {
  if (survey_) return *survey_;
  NodeSurvey& survey = survey_.emplace();
  for (const kube::Node& node : nodes_) {
    const kube::Labels& labels = node.meta.labels;
    for (const std::string_view key : {kOsLabel, kBetaOsLabel}) {
      if (const std::string* os = FindOrNull(labels, key)) survey.systems[key].insert(*os);
    }
    const std::string_view zone = ZoneOf(labels);
    const std::string_view region = RegionOf(labels);
    for (const std::string_view prefix : kTopologyPrefixes) {
      for (auto label = labels.lower_bound(prefix);
           label != labels.end() && label->first.starts_with(prefix); ++label) {
        const auto& [key, value] = *label;
        if (!IsTopologyLabel(key)) continue;
        if (!zone.empty()) survey.by_zone[zone][key].insert(value);
        const std::string_view standard = IsRegionLabel(key) ? region : zone;
        // Azure's disk driver gives an empty zone to a node that is in none.
        if (standard.empty() || value.empty()) continue;
        survey.is_alias.try_emplace(key, true).first->second &= value == standard;
      }
    }
  }
  return survey;
}

}  // namespace plimsoll::autoscaler
