#include "cmd/plimsoll/what_if/difference.h"

#include <memory>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/usage.h"
#include "base/lookup.h"
#include "cmd/plimsoll/print/prices.h"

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
  return status.used;
}

std::vector<QuotaChange> QuotaChanges(const Steps& steps, const ClusterState& state,
                                      const autoscaler::PlanOptions& options) {
  if (!options.quotas_enabled || state.objects.quotas.empty()) return {};
  const std::unique_ptr<quota::Tracker> before = autoscaler::TrackUsage(state, options);
  const bool changes = !steps.added.empty() || !steps.removed.empty();
  const ClusterState later = changes ? StateAfter(steps, state) : ClusterState();
  const std::unique_ptr<quota::Tracker> after =
      changes ? autoscaler::TrackUsage(later, options) : nullptr;
  std::vector<QuotaChange> all;
  for (const kube::CapacityQuota& quota : state.objects.quotas) {
    kube::ResourceList then = UsageOf(changes ? *after : *before, quota.meta.name);
    for (const auto& [resource, now] : UsageOf(*before, quota.meta.name)) {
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

}  // namespace

Difference DifferenceOf(const autoscaler::Plan& plan, const ClusterState& state,
                        const autoscaler::PlanOptions& options) {
  const Steps steps = StepsOf(plan);
  Difference difference{.quotas = QuotaChanges(steps, state, options)};
  Change<int64_t>& nodes = difference.nodes;
  nodes.before = std::ssize(state.objects.nodes);
  for (const autoscaler::NodeGroup& group : state.groups) nodes.before += group.upcoming;
  nodes.after = nodes.before - std::ssize(steps.removed);
  for (const auto& [group, count] : steps.added) nodes.after += count;

  const Prices prices(state);
  const std::optional<double> after = prices.TotalAfter(plan);
  if (after && !state.groups.empty()) difference.price_per_hour = {*prices.TotalAfter({}), *after};
  return difference;
}

}  // namespace plimsoll::cli
