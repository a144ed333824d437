#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/actuation/thrash_guard.h"
#include "autoscaler/scaledown/drain_simulator.h"

namespace plimsoll::autoscaler {

// What one round of evictions on a node came to.
struct Evictions {
  bool empty = true;      // Nothing is left to wait for.
  bool progress = false;  // A pod was evicted, or one is still shutting down.
  std::string refusal;    // The last, if any.
  std::vector<const kube::Pod*> refused;
  bool evicted = false;  // In this round.
};

using PodsByNode = std::map<std::string, std::vector<const kube::Pod*>>;

class Evictor {
 public:
  Evictor(Cluster& cluster, ThrashGuard& thrash_guard, const EvictionOptions& options);

  // Evicts the pods that must move: on each node, the lowest priority band that has any. All the
  // nodes' pods form one line.
  std::map<std::string, Evictions> EvictWorkloads(const PodsByNode& nodes,
                                                  EvictionOrder eviction_order, absl::Time now);
  // Gives DaemonSet pods a chance to shut down in good order. Returns whether it evicted any.
  bool EvictDaemons(const std::vector<const kube::Pod*>& pods, bool node_was_occupied);

 private:
  // The lowest priority of the pod's band, and the band's grace.
  std::pair<int32_t, int64_t> BandOf(const kube::Pod& pod) const;
  int64_t GraceOf(const kube::Pod& pod) const;
  bool IsStuckTerminating(const kube::Pod& pod, absl::Time now);
  std::vector<const kube::Pod*> NextToGo(std::vector<const kube::Pod*> pods, absl::Time now);
  absl::Status Evict(const kube::Pod& pod);

  Cluster& cluster_;
  ThrashGuard& thrash_guard_;
  const EvictionOptions& options_;
  std::map<std::string, absl::Time> grace_ends_;  // By terminating pod, on the loop's clock.
};

}  // namespace plimsoll::autoscaler
