#include "autoscaler/simulation/recorder.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/usage.h"
#include "base/lookup.h"
#include "plimsoll/autoscaler/in_flight.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler::simulation {
namespace {

using cloudprovider::SimulatedCloud;
using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;
using Moment = SimulationResult::Moment;

constexpr double kSecondsPerHour = 3600;

// By nearest rank.
int64_t Percentile(const Waits& waits, int64_t percent) {
  int64_t total = 0;
  for (const auto& [seconds, pods] : waits) total += pods;
  int64_t seen = 0;
  for (const auto& [seconds, pods] : waits) {
    seen += pods;
    if (seen * 100 >= total * percent) return seconds;
  }
  return 0;
}

}  // namespace

void Recorder::SetGroups(const std::set<std::string>& groups) {
  result_.groups.assign(groups.begin(), groups.end());
}

void Recorder::Note(std::string reason, std::string message, bool warning) {
  if (!options_.detailed) return;
  result_.decisions.push_back({Seconds(), std::move(reason), std::move(message), warning});
}

void Recorder::Sample(const SimulatedCloud& cloud, const MemoryCluster& cluster) {
  std::vector<Moment>& timeline = result_.timeline;
  const int64_t pending = std::ssize(cluster.pods().pending());
  const bool recount = std::exchange(cloud_revision_, cloud.revision()) != cloud.revision();
  if (!recount && pending == timeline.back().pending) return;

  Moment moment = timeline.empty() ? Moment() : timeline.back();
  moment.seconds = Seconds();
  moment.pending = pending;
  if (recount) CountMachines(cloud, cluster, moment);
  if (recount && options_.detailed) SampleUsage(cloud, cluster);
  const auto facts = [](const Moment& m) {
    return std::tie(m.pending, m.instances, m.price_per_hour, m.group_prices);
  };
  if (timeline.empty() || facts(moment) != facts(timeline.back())) {
    timeline.push_back(std::move(moment));
  }
}

std::optional<double> Recorder::PriceOf(const SimulatedGroup& group,
                                        const SimulatedMachine& machine,
                                        const MemoryCluster& cluster) const {
  if (machine.price_per_hour) return machine.price_per_hour;
  if (group.price_per_hour || prices_.empty()) return group.price_per_hour;
  const kube::Node* node = cluster.FindNode(machine.name);
  return node != nullptr ? prices_.Of(node->meta.labels, &group.node_template.meta.labels)
                         : prices_.Of(machine.ToNode().meta.labels);
}

void Recorder::CountMachines(const SimulatedCloud& cloud, const MemoryCluster& cluster,
                             Moment& moment) {
  const std::vector<std::string>& groups = result_.groups;
  moment.instances.assign(groups.size(), 0);
  moment.price_per_hour = 0;
  moment.group_prices.assign(options_.detailed ? groups.size() : 0, 0);
  std::set<std::string> machines;
  int64_t added = 0;
  cloud.ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& machine) {
    if (!machine.Exists(clock_.Now())) return;
    const size_t index =
        std::lower_bound(groups.begin(), groups.end(), group.group.id) - groups.begin();
    ++moment.instances[index];
    const std::optional<double> price = PriceOf(group, machine, cluster);
    moment.price_per_hour += price.value_or(0);
    if (options_.detailed) moment.group_prices[index] += price.value_or(0);
    if (!price) result_.all_priced = false;
    machines.insert(machine.name);
    if (!machines_.contains(machine.name)) ++added;
  });
  if (!result_.timeline.empty()) {
    result_.nodes_added += added;
    result_.nodes_removed += std::ssize(machines_) + added - std::ssize(machines);
  }
  machines_ = std::move(machines);
}

void Recorder::SampleUsage(const SimulatedCloud& cloud, const MemoryCluster& cluster) {
  const kube::Objects& objects = cluster.objects();
  if (objects.quotas.empty()) return;
  quota::TrackerOptions counting = {.exclude = options_.loop.plan.exclude_from_quotas,
                                    .gpu_label = options_.loop.gpu_label};
  counting.devices = ChargeForDevices(kube::DeviceCounts::From(objects));
  quota::Tracker tracker(std::move(counting));
  for (const kube::CapacityQuota& quota : objects.quotas) tracker.SetQuota(CountingPrice(quota));
  for (const kube::Node& node : objects.nodes)
    tracker.SetNode(node, nullptr, prices_.Of(node.meta.labels));
  cloud.ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& machine) {
    if (!machine.Exists(clock_.Now())) return;
    const kube::Node* node = cluster.FindNode(machine.name);
    const std::optional<double> price = PriceOf(group, machine, cluster);
    if (node == nullptr) tracker.SetNode(machine.ToNode(), nullptr, price);
    if (node != nullptr && price) tracker.SetNode(*node, nullptr, price);
  });
  for (const kube::CapacityQuota& quota : objects.quotas) {
    const kube::ResourceList used = tracker.StatusOf(quota.meta.name)->used;
    for (const auto& [resource, amount] : used) AddUsage(quota, resource, amount);
  }
}

void Recorder::AddUsage(const kube::CapacityQuota& quota, const std::string& resource,
                        kube::Quantity used) {
  using Usage = SimulationResult::Usage;
  std::vector<Usage::Point>& points =
      usage_.try_emplace({quota.meta.name, resource}, Usage{quota.meta.name, resource})
          .first->second.points;
  const Usage::Point point = {Seconds(), used, FindCopy(quota.soft, resource),
                              FindCopy(quota.hard, resource)};
  const auto facts = [](const Usage::Point& p) { return std::tie(p.used, p.soft, p.hard); };
  if (points.empty() || facts(point) != facts(points.back())) points.push_back(point);
}

void Recorder::SummariseWaits(const MemoryCluster& cluster) {
  std::map<std::string, int64_t> pending;
  for (const auto& [serial, entry] : cluster.pods().pending())
    ++pending[WorkloadOf(cluster.pods()[*entry])];
  Waits all;
  for (const auto& [workload, waits] : cluster.pods().WaitsByWorkload()) {
    int64_t count = 0;
    for (const auto& [seconds, pods] : waits) {
      all[seconds] += pods;
      count += pods;
    }
    if (!options_.detailed) continue;
    result_.waits.push_back({workload, count, Percentile(waits, 50), Percentile(waits, 99),
                             Percentile(waits, 100), pending[workload]});
  }
  result_.wait_p50_seconds = Percentile(all, 50);
  result_.wait_p99_seconds = Percentile(all, 99);
  result_.wait_max_seconds = Percentile(all, 100);
}

SimulationResult Recorder::Finish(const MemoryCluster& cluster) && {
  int64_t until = Seconds();
  for (auto moment = result_.timeline.rbegin(); moment != result_.timeline.rend(); ++moment) {
    const int64_t seconds = std::exchange(until, moment->seconds) - moment->seconds;
    result_.cost += moment->price_per_hour * static_cast<double>(seconds) / kSecondsPerHour;
  }
  SummariseWaits(cluster);
  result_.evictions = cluster.evictions();
  result_.pending_at_end = std::ssize(cluster.pods().pending());
  for (auto& [key, usage] : usage_) {
    if (usage.resource == kube::kPricePerHour) result_.spend.push_back(usage);
    if (absl::c_any_of(usage.points, [](const auto& point) { return point.soft || point.hard; }))
      result_.usage.push_back(std::move(usage));
  }
  return std::move(result_);
}

}  // namespace plimsoll::autoscaler::simulation
