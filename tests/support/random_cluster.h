#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::testing {

// Draws the same numbers with every standard library, which the std distributions do not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int Between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool Percent(int chance) { return Between(0, 99) < chance; }
  template <typename T>
  T OneOf(const std::vector<T>& options) {
    return options[engine_() % options.size()];
  }

 private:
  std::mt19937_64 engine_;
};

struct ClusterKnobs {
  // The most of each that a cluster has. It has at least one group and one workload.
  int groups = 4;
  int members = 3;   // In a group.
  int upcoming = 1;  // In a group.
  int headroom = 6;  // From a group's size to its maximum.
  int unmanaged_nodes = 2;
  int daemon_sets = 2;
  int workloads = 6;
  int bound_pods = 4;    // In a workload.
  int pending_pods = 5;  // In a workload.
  int quotas = 2;

  // The percentage of nodes, groups or workloads that have each.
  int taints = 25;
  int cordons = 8;
  int priorities = 30;
  int selectors = 25;
  int affinity = 15;  // Once for affinity, and once for anti-affinity.
  int spread = 25;
  int ports = 15;
  int volumes = 25;
  int budgets = 30;
  // Rarer things: terminating and finished pods, sidecars, missing labels, unusual selectors.
  int oddities = 12;
  // Nodes being deleted, expendable workloads, groups that are backed off, have doubtful instances
  // or are below their minimum, and templates with no host name.
  int troubles = 0;
  // Pods that may not preempt, are not ready, prefer places or need a declared feature; storage
  // capacity, and volumes that are released or local.
  int fine_points = 0;
  int devices = 0;  // Groups whose nodes publish some, and workloads whose pending pods claim some.
  int resized = 0;  // Workloads whose running pods ask for less than their template.
};

// A small cluster in which each bound pod passed the filters when it came. Equal arguments give an
// equal cluster.
autoscaler::ClusterState RandomCluster(uint64_t seed, const ClusterKnobs& knobs = {});

}  // namespace plimsoll::testing
