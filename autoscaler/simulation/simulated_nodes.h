#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/groups/sources.h"
#include "autoscaler/simulation/habits.h"
#include "autoscaler/simulation/memory_cluster.h"
#include "autoscaler/simulation/random.h"
#include "cloudprovider/simulated/simulated_cloud.h"

namespace plimsoll::autoscaler::simulation {

// The simulated cloud, what a scenario does to it, and the Nodes that its machines register.
class SimulatedNodes {
 public:
  SimulatedNodes(Clock& clock, const kube::Scenario& scenario, Habits habits,
                 TemplateOptions templates, Random& random, MemoryCluster& cluster);

  // Makes the cluster's Nodes the first instances. With no manifests, pool labels tell the groups.
  absl::StatusOr<std::vector<NodeGroup>> Found(
      const std::vector<kube::NodeGroupManifest>& manifests);

  // Lays objects over the cloud and the cluster.
  absl::Status Apply(const kube::Scenario::Apply& apply);
  void SetHabits(const std::string& group, const cloudprovider::GroupHabits& habits);
  // Takes away running machines at random, and returns how many there were to take.
  int64_t Lose(const std::string& group, int64_t count);

  // Registers the machines that have booted, and removes the Nodes of those that are gone.
  // Returns whether a Node has registered or become ready.
  bool SyncNodes();
  absl::Time NextDue() const { return std::min(next_sync_, cloud_.NextChange()); }

  // What the NodeGroup objects say that a provider cannot.
  const std::shared_ptr<const std::vector<kube::NodeGroupManifest>>& declared() const {
    return declared_;
  }
  const Habits& habits() const { return habits_; }

  cloudprovider::SimulatedCloud& cloud() { return cloud_; }
  const cloudprovider::SimulatedCloud& cloud() const { return cloud_; }

 private:
  cloudprovider::SimulatedCloudOptions CloudOptions(const kube::Scenario& scenario);
  cloudprovider::SimulatedGroup WithHabits(cloudprovider::SimulatedGroup group);
  absl::Status AddGroup(const NodeGroup& group, const kube::NodeGroupManifest* written);
  void Declare();
  kube::Node Start(const std::string& group, const cloudprovider::SimulatedMachine& machine);
  bool MakeNodesReady(const std::set<std::string>& running);
  void RemoveDeadNodes(const std::set<std::string>& running);
  absl::Status ApplyGroup(const kube::NodeGroupManifest& written);
  absl::Status AdoptNodes(const std::vector<kube::Node>& nodes);

  struct Starting {
    std::string node;
    kube::Taint taint;  // One that it keeps, if it has a key.
    std::vector<kube::ResourceSlice> slices;
  };

  Clock& clock_;
  const absl::Time start_;
  Habits habits_;
  TemplateOptions templates_;
  Random& random_;
  MemoryCluster& cluster_;
  cloudprovider::SimulatedCloud cloud_;
  std::vector<kube::NodeGroupManifest> manifests_;  // Each with its group's whole template.
  std::shared_ptr<const std::vector<kube::NodeGroupManifest>> declared_;
  std::multimap<absl::Time, std::string> dead_;     // Nodes with no kubelet, by when they go.
  std::set<std::string> registered_;                // The Nodes that have a machine.
  std::multimap<absl::Time, Starting> starting_;    // By when they are ready.
  std::multimap<absl::Time, Starting> publishing_;  // By when their slices come.
  uint64_t synced_revision_ = 0;
  absl::Time next_sync_ = absl::InfiniteFuture();
};

}  // namespace plimsoll::autoscaler::simulation
