#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/groups/sources.h"
#include "autoscaler/simulation/luck.h"
#include "autoscaler/simulation/memory_cluster.h"
#include "cloudprovider/simulated/simulated_cloud.h"

namespace plimsoll::autoscaler::simulation {

// The simulated cloud, what a scenario does to it, and the Nodes that its machines register.
class Fleet {
 public:
  Fleet(cloudprovider::Clock& clock, absl::Duration boot_delay, TemplateOptions templates,
        Luck& luck, MemoryCluster& cluster);

  // Makes the cluster's Nodes the first instances. With no manifests, pool labels tell the groups.
  absl::StatusOr<std::vector<NodeGroup>> Found(
      const std::vector<kube::NodeGroupManifest>& manifests);

  // Lays objects over the cloud and the cluster.
  absl::Status Apply(const kube::Scenario::Apply& apply);
  void RunOutOfStock(const std::string& group, absl::Duration lasts);
  // Takes away running machines at random, and returns how many there were to take.
  int64_t Lose(const std::string& group, int64_t count);

  // Registers the machines that have booted, and removes the Nodes of those that are gone.
  void SyncNodes();
  absl::Time NextDue() const { return next_boot_; }

  cloudprovider::SimulatedCloud& cloud() { return cloud_; }
  const cloudprovider::SimulatedCloud& cloud() const { return cloud_; }

 private:
  cloudprovider::Fate FateIn(const std::string& group);
  absl::Status AddGroup(const NodeGroup& group);
  absl::Status ApplyGroup(kube::NodeGroupManifest manifest);
  absl::Status AdoptNodes(const std::vector<kube::Node>& nodes);

  cloudprovider::Clock& clock_;
  TemplateOptions templates_;
  Luck& luck_;
  MemoryCluster& cluster_;
  cloudprovider::SimulatedCloud cloud_;
  std::vector<kube::NodeGroupManifest> manifests_;  // Each with its group's whole template.
  std::map<std::string, absl::Time> restocked_at_;
  std::set<std::string> registered_;  // The Nodes that have a machine.
  uint64_t synced_revision_ = 0;
  absl::Time next_boot_ = absl::InfiniteFuture();
};

}  // namespace plimsoll::autoscaler::simulation
