#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/control/scale_down_step.h"
#include "autoscaler/control/scale_up_step.h"
#include "autoscaler/groups/registry/group_registry.h"
#include "autoscaler/groups/registry/health.h"
#include "kube/devices/device_counts.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// A DisruptionPolicy's nodes or, with no name, those of --roll-nodes.
struct RollStatus {
  kube::ObjectMeta policy;  // Its name, uid and generation.
  bool valid = true;
  bool paused = false;
  kube::DisruptionPolicy::Status now;     // Its conditions have no transition times.
  kube::DisruptionPolicy::Status stored;  // As the watch last showed it.
};

// How things stood in a cycle that could read both the cluster and the cloud.
struct LoopStatus {
  struct Group {
    NodeGroup spec;
    NodeCounts counts;
    bool healthy = true;
    std::string backoff;  // The failure that it is backed off for, if any.
    int32_t unneeded = 0;
    std::string backoff_code;
    std::optional<double> price_per_hour;  // Of its registered nodes, if each has a known price.
  };

  absl::Time time;
  std::string gpu_label;
  NodeCounts counts;
  bool healthy = true;
  std::vector<Group> groups;
  bool same_groups = false;  // Their specs and nodes are as in the last status.
  int64_t unschedulable_pods = 0;
  int64_t unneeded_nodes = 0;
  std::map<std::string, int64_t> unremovable_nodes;  // By Kept::code.
  bool scale_down_paused = false;
  double cores = 0;  // The capacity of all registered nodes.
  double memory_bytes = 0;
  // By resource, how many groups a quota or a total keeps from growing for a pending pod.
  std::map<std::string, int64_t> limited_groups;
  // By group, the codes of what has stopped its roll or its drains.
  std::map<std::string, std::set<std::string>> stops;
  std::vector<RollStatus> rolls;
  std::shared_ptr<const std::vector<kube::PriceList>> price_lists;  // May be null.
  std::shared_ptr<const kube::DeviceCounts> devices;                // Likewise.
};

// The groups and the nodes, which are the costly part.
LoopStatus SummariseGroups(const ClusterState& state, const GroupRegistry& registry);
// Sets what changes while those do not.
void SummariseSteps(const ScaleUpStep& scale_up, const ScaleDownStep& scale_down, absl::Time now,
                    LoopStatus& status);

}  // namespace plimsoll::autoscaler
