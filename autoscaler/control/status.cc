#include "autoscaler/control/status.h"

#include "autoscaler/groups/known_prices.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {

LoopStatus Summarise(const ClusterState& state, const GroupRegistry& registry,
                     const ScaleUpStep& scale_up, const ScaleDownStep& scale_down) {
  const HealthOptions& health = registry.health();
  LoopStatus status = {.time = state.now,
                       .gpu_label = state.gpu_label,
                       .counts = registry.cluster_counts(),
                       .healthy = IsHealthy(registry.cluster_counts(), health),
                       .unschedulable_pods = scale_up.unschedulable(),
                       .unneeded_nodes = std::ssize(scale_down.unneeded()),
                       .unremovable_nodes = scale_down.unremovable(),
                       .scale_down_paused = scale_down.IsPaused("", state.now)};
  const std::vector<std::optional<double>> prices = KnownPricesOfMembers(state);
  for (const NodeGroup& spec : state.groups) {
    const GroupRegistry::Group* known = registry.Find(spec.name);
    const NodeCounts counts = known == nullptr ? NodeCounts() : known->counts;
    const BackoffPause* pause = registry.GrowthBackoff(spec.name);
    LoopStatus::Group group = {spec, counts, IsHealthy(counts, health),
                               pause == nullptr ? "" : pause->why};
    if (pause != nullptr) group.backoff_code = pause->code;
    for (const std::string& node : spec.members)
      group.unneeded += scale_down.unneeded().contains(node) ? 1 : 0;
    group.price_per_hour = prices[status.groups.size()];
    status.counts.overdue += counts.overdue;
    status.groups.push_back(std::move(group));
  }
  for (const auto& [resource, groups] : scale_up.limited())
    status.limited_groups[resource] = std::ssize(groups);
  for (const kube::Node& node : state.objects.nodes) {
    status.cores += static_cast<double>(SchedulerAmount(node.capacity, kube::kCpu)) / 1000;
    status.memory_bytes += static_cast<double>(SchedulerAmount(node.capacity, kube::kMemory));
  }
  return status;
}

}  // namespace plimsoll::autoscaler
