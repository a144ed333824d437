#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/displaced_pods.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Gets pending pods onto the nodes that were bought for them. It remembers how each plan packed new
// nodes, so that the next packs them the same, and has each pod nominated to its node from when
// that registers. Nothing of it is stored: a new process packs afresh.
class Steering {
 public:
  using Pods = std::map<std::string, const kube::Pod*>;  // By qualified name.

  Steering(Cluster& cluster, const DisplacedPods& displaced, bool enabled)
      : cluster_(cluster), displaced_(displaced), enabled_(enabled) {}

  // Call after each scale-up plan, with the pods that their scheduler has refused.
  void Follow(PlanningSession& session, const Pods& pending);
  // Call when no pod is pending, or plans have long been impossible.
  void Stop();

  const std::vector<Placement>& placements() const { return placements_; }
  // Whether some pod's node has yet to register.
  bool AwaitsNodes() const;
  // Whether some pod has been seen to bear the nomination that it was last given.
  bool HoldsRoom() const { return holds_room_; }
  // When a pod that has not taken its node is next given up.
  absl::Time next_timeout() const { return next_timeout_; }

 private:
  bool IsOpen(const ClusterModel& model, const std::string& name);

  Cluster& cluster_;
  const DisplacedPods& displaced_;
  const bool enabled_;
  std::vector<Placement> placements_;
  // By pod, the nodes that it has been steered to. A watch may still show any of them.
  absl::flat_hash_map<std::string, std::vector<std::string>> nominated_;
  std::map<std::string, absl::Time> open_until_;  // By node.
  absl::Time next_timeout_ = absl::InfiniteFuture();
  bool holds_room_ = false;
};

}  // namespace plimsoll::autoscaler
