#include "autoscaler/quotastatus/quota_usage.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/variant_forecast.h"
#include "base/lookup.h"
#include "quota/accounts.h"

namespace plimsoll::autoscaler {

QuotaUsage::QuotaUsage(quota::TrackerOptions options,
                       std::function<void(const std::string&)> touched)
    : options_(std::move(options)), touched_(std::move(touched)) {
  options_.devices = [this](const kube::Node& node, const kube::Node* group_template) {
    return devices_ ? devices_->Of(node, group_template) : kube::ResourceList();
  };
  Restart();
}

void QuotaUsage::PutNode(const kube::Node& node) {
  const auto [entry, is_new] = nodes_.try_emplace(node.meta.name);
  // Most node events are heartbeats.
  if (!is_new && entry->second == node) return;
  entry->second = node;
  Count(node);
}

void QuotaUsage::DeleteNode(const std::string& name) {
  TouchNode(name);
  tracker_->RemoveNode(name);
  nodes_.erase(name);
}

void QuotaUsage::SetGroups(const std::vector<LoopStatus::Group>& groups) {
  SetTemplates(groups);
  SetPrices(groups);

  auto before = std::exchange(upcoming_, {});
  for (const LoopStatus::Group& group : groups) {
    const NodeGroup& spec = group.spec;
    if (spec.upcoming > 0 || spec.doubtful > 0) upcoming_[spec.name] = UpcomingOf(spec);
  }
  for (const auto& [group, old] : before) {
    const auto now = upcoming_.find(group);
    if (now != upcoming_.end() && now->second == old) continue;
    TouchNew(old);
    tracker_->SetUpcoming(group, {}, 0);
  }
  for (const auto& [group, now] : upcoming_) {
    const auto old = before.find(group);
    if (old != before.end() && old->second == now) continue;
    TouchNew(now);
    tracker_->SetUncertainUpcoming(group, now.ForTracker());
  }
}

bool QuotaUsage::SetDevices(std::shared_ptr<const kube::DeviceCounts> devices) {
  if (devices == devices_) return false;
  const auto before = std::exchange(devices_, std::move(devices));
  if (!before || !devices_ || !devices_->HasSameClasses(*before)) return true;
  for (const auto& [name, node] : nodes_) {
    if (!devices_->AgreesOn(name, *before)) Count(node);
  }
  return false;
}

void QuotaUsage::ReplaceNodes(const std::vector<kube::Node>& nodes) {
  nodes_.clear();
  for (const kube::Node& node : nodes) nodes_[node.meta.name] = node;
}

bool QuotaUsage::SetGpuLabel(const std::string& label) {
  return !label.empty() && std::exchange(options_.gpu_label, label) != label;
}

void QuotaUsage::Restart() {
  tracker_ = std::make_unique<quota::Tracker>(options_);
  for (const auto& [name, node] : nodes_) Charge(node);
  for (const auto& [group, upcoming] : upcoming_) {
    tracker_->SetUncertainUpcoming(group, upcoming.ForTracker());
  }
}

std::vector<const kube::Node*> QuotaUsage::MembersOf(const NodeGroup& group) const {
  std::vector<const kube::Node*> members;
  for (const std::string& member : group.members) {
    if (const auto node = nodes_.find(member); node != nodes_.end())
      members.push_back(&node->second);
  }
  return members;
}

void QuotaUsage::SetTemplates(const std::vector<LoopStatus::Group>& groups) {
  auto old_groups = std::exchange(group_templates_, {});
  const Templates old_members = std::exchange(member_templates_, {});
  for (const LoopStatus::Group& group : groups) {
    const NodeGroup& spec = group.spec;
    const std::vector<Template>& old = old_groups[spec.name];
    std::vector<Template>& kept = group_templates_[spec.name];
    const auto keep = [&](const kube::Node& node) {
      const auto same = absl::c_find_if(old, [&](const Template& t) { return *t == node; });
      kept.push_back(same == old.end() ? std::make_shared<const kube::Node>(node) : *same);
    };
    if (!spec.variants.empty()) {
      const std::vector<const kube::Node*> members = MembersOf(spec);
      const VariantForecast forecast(spec, members);
      for (size_t i = 0; i < spec.variants.size(); ++i) keep(forecast.SurePartOf(i));
      for (const kube::Node* member : members)
        member_templates_[member->meta.name] = kept[forecast.VariantOf(*member)];
    } else if (spec.node_template) {
      keep(*spec.node_template);
      for (const std::string& member : spec.members) member_templates_[member] = kept.front();
    }
  }
  for (const auto& [name, node] : nodes_) {
    if (FindOr(old_members, name) != FindOr(member_templates_, name)) Count(node);
  }
}

quota::UncertainNodes QuotaUsage::Upcoming::ForTracker() const {
  quota::UncertainNodes nodes;
  for (const NodeVariant& variant : possible)
    nodes.possible.push_back({&variant.node, variant.unsure_labels, variant.price_per_hour});
  for (const auto& [variant, count] : likely)
    nodes.likely.push_back({{&variant.node, variant.unsure_labels, variant.price_per_hour}, count});
  return nodes;
}

QuotaUsage::Upcoming QuotaUsage::UpcomingOf(const NodeGroup& group) const {
  const int64_t count = int64_t{group.upcoming} + group.doubtful;
  const std::vector<const kube::Node*> members = MembersOf(group);
  const auto priced = [&](NodeVariant variant) {
    variant.price_per_hour = KnownPrice(group, &variant);
    return variant;
  };
  Upcoming upcoming;
  for (const NodeVariant& variant : group.variants) upcoming.possible.push_back(priced(variant));
  if (group.variants.empty()) {
    // With no template a member stands in, and with no member they still count as nodes.
    NodeVariant like = {group.node_template.value_or(members.empty() ? kube::Node() : *members[0]),
                        group.price_per_hour};
    upcoming.likely.emplace_back(std::move(like), count);
    return upcoming;
  }
  const VariantForecast forecast(group, members);
  for (size_t zone = 0; zone < forecast.zones(); ++zone)
    upcoming.likely.emplace_back(priced(forecast.LikelyIn(zone)), forecast.CountIn(zone, count));
  return upcoming;
}

bool QuotaUsage::SetPriceLists(std::shared_ptr<const std::vector<kube::PriceList>> lists) {
  if (lists == nullptr || lists == price_lists_) return false;
  price_index_ = PriceIndex(*lists);
  price_lists_ = std::move(lists);
  return true;
}

void QuotaUsage::SetPrices(const std::vector<LoopStatus::Group>& groups) {
  const auto before = std::exchange(prices_, {});
  for (const LoopStatus::Group& group : groups)
    VisitKnownPrices(price_index_, group.spec, MembersOf(group.spec),
                     [&](const kube::Node& node, std::optional<double> price) {
                       prices_[node.meta.name] = price;
                     });
  for (const auto& [name, node] : nodes_) {
    if (!prices_.contains(name)) {
      const std::optional<double> listed = price_index_.Of(node.meta.labels);
      // One that registered during the cycle is in no group yet, and gets until the next.
      prices_[name] = listed || before.empty() || before.contains(name) ? listed : 0.0;
    }
    if (FindOr(before, name, 0.0) != prices_[name]) Count(node);
  }
}

// A node that no cycle has seen is still counted as upcoming, at its price.
void QuotaUsage::Charge(const kube::Node& node) {
  tracker_->SetNode(node, FindOr(member_templates_, node.meta.name).get(),
                    FindOr(prices_, node.meta.name, 0.0));
}

void QuotaUsage::Count(const kube::Node& node) {
  TouchNode(node.meta.name);
  Charge(node);
  TouchNode(node.meta.name);
}

void QuotaUsage::TouchNode(const std::string& name) {
  const quota::Accounts accounts(*tracker_);
  for (const std::string& quota : accounts.QuotasOfRegisteredNode(name)) touched_(quota);
}

void QuotaUsage::TouchNew(const Upcoming& upcoming) {
  const quota::Accounts accounts(*tracker_);
  const quota::UncertainNodes nodes = upcoming.ForTracker();
  for (const quota::UncertainNodes::Share& share : nodes.likely) {
    for (const std::string& quota : accounts.QuotasOfVariant(share.variant)) touched_(quota);
  }
}

}  // namespace plimsoll::autoscaler
