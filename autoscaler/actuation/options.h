// How the control loop behaves over time. Defaults are those of the flags with the same names.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "autoscaler/groups/registry/health.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/autoscaler/options.h"

namespace plimsoll::autoscaler {

struct PaceOptions {
  absl::Duration scan_interval = absl::Seconds(10);
  bool frequent_loops = true;  // Whether new pending pods start a loop early.
  absl::Duration batch_idle = absl::Seconds(1);
  absl::Duration batch_max = absl::Seconds(10);
};

// When nodes may go, and how many at once.
struct DisruptionOptions {
  absl::Duration unneeded_time = absl::Minutes(10);
  absl::Duration unready_time = absl::Minutes(20);
  absl::Duration delay_after_add = absl::Minutes(10);
  absl::Duration delay_after_delete;
  absl::Duration delay_after_failure = absl::Minutes(3);
  bool delays_are_local = false;
  absl::Duration recheck_timeout = absl::Minutes(5);  // --unremovable-node-recheck-timeout
  int32_t max_removals = 10;                          // --max-scale-down-parallelism
  int32_t max_drains = 1;
  // --max-replacement-parallelism: nodes, or a percentage of all nodes and at least one.
  int32_t max_replacements = 10;
  bool max_replacements_is_percentage = true;
  int32_t max_soft_taints = 10;  // In one loop.
  absl::Duration max_soft_taint_time = absl::Seconds(3);
  absl::Duration candidate_ttl;  // --node-deletion-candidate-ttl
};

struct EvictionOptions {
  bool cordon = true;
  absl::Duration delay_after_taint = absl::Seconds(5);
  absl::Duration max_eviction_time = absl::Minutes(2);
  int64_t max_grace_seconds = 600;
  // --drain-priority-config: the most grace for pods from each priority up. Lower bands go first.
  std::map<int32_t, int64_t> grace_by_priority;
  bool evict_daemons_from_empty = false;
  bool evict_daemons_from_occupied = true;
  absl::Duration deletion_delay_timeout = absl::Minutes(2);
  absl::Duration deletion_batch_interval;
};

struct LoopOptions {
  // With no `clock`, a slice of the search for savings is a count of nodes, so that runs repeat.
  PlanOptions plan;
  std::string gpu_label;  // Outranks the provider's.
  bool scale_from_unschedulable = false;
  // Pods of these schedulers cause growth without first being marked unschedulable.
  std::vector<std::string> bypassed_schedulers;
  std::string config_namespace = "kube-system";  // Of the priority expander's ConfigMap.
  // NodeGroup objects that say what the provider cannot. It is called in each cycle, and returns
  // the same pointer for as long as they are the same.
  std::function<std::shared_ptr<const std::vector<kube::NodeGroupManifest>>()> declared_groups;

  // Likewise, prices. Without it they are the cluster's objects', as in a simulation.
  std::function<std::shared_ptr<const std::vector<kube::PriceList>>()> price_lists;
  // Quotas beside the cluster's. It is called in each cycle, and an error stops that cycle.
  std::function<absl::StatusOr<std::vector<kube::CapacityQuota>>()> own_quotas;

  bool writes_buffer_status = true;
  bool steer_pods = true;

  PaceOptions pace;
  HealthOptions health;
  DisruptionOptions disruption;
  EvictionOptions eviction;
};

}  // namespace plimsoll::autoscaler
