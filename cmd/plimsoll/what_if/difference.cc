#include "cmd/plimsoll/what_if/difference.h"

#include <memory>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/usage.h"
#include "base/lookup.h"
#include "cmd/plimsoll/print/prices.h"
#include "quota/amount.h"

namespace plimsoll::cli {
namespace {

using autoscaler::ClusterState;

struct Steps {
  absl::flat_hash_map<std::string_view, int32_t> added;  // By group.
  absl::flat_hash_set<std::string_view> removed;
};

Steps StepsOf(const autoscaler::Plan& plan) {
  Steps steps;
  for (const autoscaler::ScaleUp& up : plan.scale_ups) steps.added[up.node_group] += up.delta;
  for (const autoscaler::ScaleDown& down : plan.scale_downs) steps.removed.insert(down.node);
  for (const autoscaler::Replacement& swap : plan.replacements) {
    for (const autoscaler::ScaleUp& up : swap.add) steps.added[up.node_group] += up.delta;
    for (const std::string& node : swap.remove) steps.removed.insert(node);
  }
  return steps;
}

// As much of the state as quotas count, with the new nodes upcoming.
ClusterState StateAfter(const Steps& steps, const ClusterState& state) {
  ClusterState after{.groups = state.groups, .gpu_label = state.gpu_label, .now = state.now};
  after.objects.quotas = state.objects.quotas;
  after.objects.price_lists = state.objects.price_lists;
  after.objects.device_classes = state.objects.device_classes;
  after.objects.resource_slices = state.objects.resource_slices;
  for (const kube::Node& node : state.objects.nodes) {
    if (!steps.removed.contains(node.meta.name)) after.objects.nodes.push_back(node);
  }
  for (autoscaler::NodeGroup& group : after.groups) {
    std::erase_if(group.members,
                  [&](const std::string& node) { return steps.removed.contains(node); });
    if (const auto added = steps.added.find(group.name); added != steps.added.end())
      group.upcoming += added->second;
  }
  return after;
}

kube::ResourceList UsageOf(const quota::Tracker& tracker, const std::string& quota) {
  kube::CapacityQuota::Status status = tracker.StatusOf(quota).value();
  for (const auto& [resource, amount] : status.upcoming) status.used[resource] += amount;
  const auto is_unpriced = [](const kube::Condition& condition) {
    return condition.reason == quota::kPriceUnknown;
  };
  if (absl::c_any_of(status.conditions, is_unpriced)) status.used.erase(kube::kPricePerHour);
  return status.used;
}

std::vector<QuotaChange> QuotaChanges(const Steps& steps, const ClusterState& state,
                                      const autoscaler::PlanOptions& options, bool any_price) {
  if (!options.quotas_enabled || state.objects.quotas.empty()) return {};
  const std::unique_ptr<quota::Tracker> before = autoscaler::TrackUsage(state, options);
  const bool changes = !steps.added.empty() || !steps.removed.empty();
  const ClusterState later = changes ? StateAfter(steps, state) : ClusterState();
  const std::unique_ptr<quota::Tracker> after =
      changes ? autoscaler::TrackUsage(later, options) : nullptr;
  if (any_price) {
    for (const kube::CapacityQuota& quota : state.objects.quotas) {
      const kube::CapacityQuota counting = autoscaler::CountingPrice(quota);
      before->SetQuota(counting);
      if (changes) after->SetQuota(counting);
    }
  }
  std::vector<QuotaChange> all;
  for (const kube::CapacityQuota& quota : state.objects.quotas) {
    kube::ResourceList then = UsageOf(changes ? *after : *before, quota.meta.name);
    for (const auto& [resource, now] : UsageOf(*before, quota.meta.name)) {
      if (!then.contains(resource)) continue;
      all.push_back({quota.meta.name,
                     resource,
                     {now, then[resource]},
                     FindCopy(quota.soft, resource),
                     FindCopy(quota.hard, resource)});
    }
  }
  absl::c_stable_sort(all, [](const auto& a, const auto& b) { return a.quota < b.quota; });
  return all;
}

std::vector<GroupChange> GroupChanges(const Steps& steps, const ClusterState& state,
                                      const Prices& prices) {
  std::vector<GroupChange> all;
  for (const autoscaler::NodeGroup& group : state.groups) {
    std::vector<std::string> staying = group.members;
    std::erase_if(staying, [&](const std::string& node) { return steps.removed.contains(node); });
    const int64_t added = FindOr(steps.added, group.name);
    GroupChange change = {
        group.name,
        {std::ssize(group.members) + group.upcoming, std::ssize(staying) + group.upcoming + added}};
    if (change.nodes.before == 0 && change.nodes.after == 0) continue;
    const std::optional<double> before = prices.OfGroup(group, group.members, 0);
    const std::optional<double> after = prices.OfGroup(group, staying, added);
    if (before && after) change.price_per_hour = {*before, *after};
    all.push_back(std::move(change));
  }
  return all;
}

}  // namespace

Difference DifferenceOf(const autoscaler::Plan& plan, const ClusterState& state,
                        const autoscaler::PlanOptions& options) {
  const Steps steps = StepsOf(plan);
  const Prices prices(state);
  Difference difference{.groups = GroupChanges(steps, state, prices)};
  const bool any_price = absl::c_any_of(
      difference.groups, [](const GroupChange& group) { return group.price_per_hour.has_value(); });
  difference.quotas = QuotaChanges(steps, state, options, any_price);
  Change<int64_t>& nodes = difference.nodes;
  nodes.before = std::ssize(state.objects.nodes);
  for (const autoscaler::NodeGroup& group : state.groups) nodes.before += group.upcoming;
  nodes.after = nodes.before - std::ssize(steps.removed);
  for (const auto& [group, count] : steps.added) nodes.after += count;

  const std::optional<double> after = prices.TotalAfter(plan);
  if (after && !state.groups.empty()) difference.price_per_hour = {*prices.TotalAfter({}), *after};
  return difference;
}

}  // namespace plimsoll::cli
