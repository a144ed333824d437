#include "autoscaler/control/status.h"

#include "autoscaler/groups/known_prices.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {

LoopStatus SummariseGroups(const ClusterState& state, const GroupRegistry& registry) {
  const HealthOptions& health = registry.health();
  LoopStatus status = {.gpu_label = state.gpu_label,
                       .counts = registry.cluster_counts(),
                       .healthy = IsHealthy(registry.cluster_counts(), health)};
  const std::vector<std::optional<double>> prices = KnownPricesOfMembers(state);
  for (const NodeGroup& spec : state.groups) {
    const GroupRegistry::Group* known = registry.Find(spec.name);
    const NodeCounts counts = known == nullptr ? NodeCounts() : known->counts;
    const BackoffPause* pause = registry.GrowthBackoff(spec.name);
    LoopStatus::Group group = {spec, counts, IsHealthy(counts, health),
                               pause == nullptr ? "" : pause->why};
    if (pause != nullptr) group.backoff_code = pause->code;
    group.price_per_hour = prices[status.groups.size()];
    status.counts.overdue += counts.overdue;
    status.groups.push_back(std::move(group));
  }
  for (const kube::Node& node : state.objects.nodes) {
    status.cores += static_cast<double>(SchedulerAmount(node.capacity, kube::kCpu)) / 1000;
    status.memory_bytes += static_cast<double>(SchedulerAmount(node.capacity, kube::kMemory));
  }
  return status;
}

void SummariseSteps(const ScaleUpStep& scale_up, const ScaleDownStep& scale_down, absl::Time now,
                    LoopStatus& status) {
  const auto& unneeded = scale_down.unneeded();
  status.time = now;
  status.unschedulable_pods = scale_up.unschedulable();
  status.unneeded_nodes = std::ssize(unneeded);
  status.unremovable_nodes = scale_down.unremovable();
  status.scale_down_paused = scale_down.IsPaused("", now);
  for (LoopStatus::Group& group : status.groups) {
    group.unneeded = 0;
    if (unneeded.empty()) continue;
    for (const std::string& node : group.spec.members)
      group.unneeded += unneeded.contains(node) ? 1 : 0;
  }
  status.limited_groups.clear();
  for (const auto& [resource, groups] : scale_up.limited())
    status.limited_groups[resource] = std::ssize(groups);
}

}  // namespace plimsoll::autoscaler
