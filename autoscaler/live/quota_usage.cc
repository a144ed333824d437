#include "autoscaler/live/quota_usage.h"

#include <utility>

#include "quota/accounts.h"

namespace plimsoll::autoscaler {

QuotaUsage::QuotaUsage(quota::TrackerOptions options,
                       std::function<void(const std::string&)> touched)
    : options_(std::move(options)), touched_(std::move(touched)) {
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

  auto before = std::exchange(upcoming_, {});
  for (const LoopStatus::Group& group : groups) {
    const NodeGroup& spec = group.spec;
    if (spec.upcoming > 0 || spec.doubtful > 0) upcoming_[spec.name] = UpcomingOf(spec);
  }
  for (const auto& [group, old] : before) {
    const auto now = upcoming_.find(group);
    if (now != upcoming_.end() && now->second == old) continue;
    TouchNew(old.like);
    tracker_->SetUpcoming(group, old.like, 0);
  }
  for (const auto& [group, now] : upcoming_) {
    const auto old = before.find(group);
    if (old != before.end() && old->second == now) continue;
    TouchNew(now.like);
    tracker_->SetUpcoming(group, now.like, now.count);
  }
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
  for (const auto& [name, node] : nodes_) {
    tracker_->SetNode(node, Find(member_templates_, name).get());
  }
  for (const auto& [group, upcoming] : upcoming_) {
    tracker_->SetUpcoming(group, upcoming.like, upcoming.count);
  }
}

QuotaUsage::Template QuotaUsage::Find(const Templates& templates, const std::string& name) {
  const auto found = templates.find(name);
  return found == templates.end() ? nullptr : found->second;
}

void QuotaUsage::SetTemplates(const std::vector<LoopStatus::Group>& groups) {
  const Templates old_groups = std::exchange(group_templates_, {});
  const Templates old_members = std::exchange(member_templates_, {});
  for (const LoopStatus::Group& group : groups) {
    const NodeGroup& spec = group.spec;
    if (!spec.node_template) continue;
    Template shared = Find(old_groups, spec.name);
    if (shared == nullptr || *shared != *spec.node_template) {
      shared = std::make_shared<const kube::Node>(*spec.node_template);
    }
    for (const std::string& member : spec.members) member_templates_[member] = shared;
    group_templates_[spec.name] = std::move(shared);
  }
  for (const auto& [name, node] : nodes_) {
    if (Find(old_members, name) != Find(member_templates_, name)) Count(node);
  }
}

// With no template a member stands in, and with no member they still count as nodes.
QuotaUsage::Upcoming QuotaUsage::UpcomingOf(const NodeGroup& group) const {
  const int64_t count = int64_t{group.upcoming} + group.doubtful;
  if (group.node_template) return {*group.node_template, count};
  for (const std::string& member : group.members) {
    if (const auto node = nodes_.find(member); node != nodes_.end()) return {node->second, count};
  }
  return {.count = count};
}

void QuotaUsage::Count(const kube::Node& node) {
  TouchNode(node.meta.name);
  tracker_->SetNode(node, Find(member_templates_, node.meta.name).get());
  TouchNode(node.meta.name);
}

void QuotaUsage::TouchNode(const std::string& name) {
  const quota::Accounts accounts(*tracker_);
  for (const std::string& quota : accounts.QuotasOfRegisteredNode(name)) touched_(quota);
}

void QuotaUsage::TouchNew(const kube::Node& node) {
  const quota::Accounts accounts(*tracker_);
  for (const std::string& quota : accounts.QuotasOfNewNode(node)) touched_(quota);
}

}  // namespace plimsoll::autoscaler
