#pragma once

#include <optional>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scaledown/local_volumes.h"
#include "autoscaler/scaledown/pdb_tracker.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// How long a kubelet may take, past a grace period, to remove a pod.
inline constexpr absl::Duration kTerminationSlack = absl::Seconds(30);

// Whether the pod should have been gone for a while, so that nothing need wait for it.
bool IsLongTerminating(const kube::Pod& pod, absl::Time now);

// What keeps a node whatever else a plan does: its state, its annotations and its pods.
class DrainRules {
 public:
  DrainRules(const ClusterModel& model, const PdbTracker& pdbs);

  // The result names no node.
  std::optional<Kept> Blocker(NodeId node) const;

 private:
  std::optional<Kept> NodeBlocker(NodeId node) const;
  std::optional<Kept> PodBlocker(PodId id) const;
  const kube::Workload* OwnerOf(const kube::Pod& pod) const;
  std::optional<Kept> OwnerBlocker(const kube::Pod& pod) const;
  std::optional<Kept> UnmarkedPodBlocker(PodId id) const;

  const ClusterModel& model_;
  const PdbTracker& pdbs_;
  const LocalVolumes local_volumes_;
  // By kind, namespace and name.
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::string_view>,
                      const kube::Workload*>
      workloads_;
  bool pins_pods_ = false;  // Some template names a node.
};

}  // namespace plimsoll::autoscaler
