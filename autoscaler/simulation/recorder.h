#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "autoscaler/groups/known_prices.h"
#include "autoscaler/simulation/memory_cluster.h"
#include "autoscaler/simulation/simulate.h"
#include "cloudprovider/simulated/simulated_cloud.h"

namespace plimsoll::autoscaler::simulation {

// Writes down what happens, from the cloud's own records. An instance that is out of stock is no
// machine, and so counts nowhere.
class Recorder {
 public:
  Recorder(const SimulationOptions& options, const Clock& clock)
      : options_(options), clock_(clock), start_(clock.Now()) {}

  // Call this before the first Sample.
  void SetGroups(const std::set<std::string>& groups);

  void Sample(const cloudprovider::SimulatedCloud& cloud, const MemoryCluster& cluster);
  // Says that quotas, prices or Nodes may have changed, though the cloud has not.
  void NoticeApply(const MemoryCluster& cluster) {
    cloud_revision_.reset();
    prices_ = PriceIndex(cluster.objects().price_lists);
  }
  void Note(std::string reason, std::string message, bool warning);
  void Warn(std::string warning) { result_.warnings.push_back(std::move(warning)); }

  SimulationResult Finish(const MemoryCluster& cluster) &&;

 private:
  int64_t Seconds() const { return absl::ToInt64Seconds(clock_.Now() - start_); }
  // By its Node's labels once it has one, as the loop prices it.
  std::optional<double> PriceOf(const cloudprovider::SimulatedGroup& group,
                                const cloudprovider::SimulatedMachine& machine,
                                const MemoryCluster& cluster) const;
  void CountMachines(const cloudprovider::SimulatedCloud& cloud, const MemoryCluster& cluster,
                     SimulationResult::Moment& moment);
  void SummariseWaits(const MemoryCluster& cluster);
  void SampleUsage(const cloudprovider::SimulatedCloud& cloud, const MemoryCluster& cluster);
  void AddUsage(const kube::CapacityQuota& quota, const std::string& resource, kube::Quantity used);

  const SimulationOptions& options_;
  const Clock& clock_;
  const absl::Time start_;
  SimulationResult result_;
  std::optional<uint64_t> cloud_revision_;
  std::set<std::string> machines_;
  PriceIndex prices_;
  std::map<std::pair<std::string, std::string>, SimulationResult::Usage> usage_;
};

}  // namespace plimsoll::autoscaler::simulation
