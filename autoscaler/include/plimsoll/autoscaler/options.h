#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/quota/totals.h"

namespace plimsoll::autoscaler {

// A rule for choosing which group to grow.
enum class Expander : uint8_t {
  kLeastCost,
  kLeastWaste,
  kLeastNodes,
  kMostPods,
  kPriority,
  kRandom,
};

// One way to grow the cluster: as many nodes of one group as the pending pods can use. It is within
// every limit, and its pods pass every scheduling filter.
struct Offer {
  const NodeGroup* group = nullptr;  // One of the ClusterState's.
  int64_t nodes = 0;
  // Of all the nodes. Estimated in line with the known prices if the group has none.
  double price_per_hour = 0;
  // The pending pods that the nodes take, and what those request in all.
  int64_t pods = 0;
  int64_t cpu_millicores = 0;
  int64_t memory_bytes = 0;
};

// Which groups count as alike. Ratios are shares of the larger value.
struct BalanceOptions {
  bool enabled = false;
  std::vector<std::string> ignored_labels;  // Besides the zone, host name and pool labels.
  std::vector<std::string> only_labels;     // If given, nothing else is compared.
  double memory_ratio = 0.015;
  double allocatable_ratio = 0.05;
  double free_ratio = 0.05;
};

struct ScaleUpOptions {
  // An expander of the caller's own, which goes before those below: the offer with the highest
  // score is taken, and offers are made again for the pods that are left. It cannot forbid an
  // offer, as NodeGroup::backoff does; a plan that places more pods still wins, and balancing still
  // applies. It is called many times, from any thread, and must give equal offers equal scores. NaN
  // is the lowest score.
  std::function<double(const Offer&)> own_expander;
  // Each breaks the ties of the one before.
  std::vector<Expander> expanders = {Expander::kLeastCost};
  // For kPriority: a group's rank, higher first. An unlisted group ranks below all others.
  std::map<std::string, int64_t> group_priorities;
  uint64_t seed = 0;  // For kRandom.
  BalanceOptions balance;
  bool enforce_min_size = false;
  bool from_zero = true;  // Whether to grow a cluster that has no ready node.
  // Younger pods cause no growth. A pod's own annotation can only raise this.
  absl::Duration new_pod_delay;
  std::optional<int64_t> max_nodes;  // The most that one plan's scale-ups add.
};

// Which pods keep a node from being drained.
struct DrainOptions {
  bool skip_system_pods = true;  // In kube-system, with no budget, and younger than the next field.
  absl::Duration system_pod_timeout = absl::Hours(1);
  bool skip_local_storage = true;
  bool skip_custom_controllers = true;
  int32_t min_replica_count = 0;  // Pods of a smaller ReplicaSet, with the field above.
};

struct ScaleDownOptions {
  bool enabled = true;
  bool unready_enabled = true;  // Whether nodes that are not ready may go.
  // A node is a candidate if its pods request no more than this share of it.
  double utilization_threshold = 0.5;
  double gpu_utilization_threshold = 0.5;
  bool ignore_daemon_set_utilization = false;
  bool ignore_mirror_pod_utilization = false;
  absl::Duration timeout = absl::Seconds(30);  // For the search, by PlanOptions::clock.
};

struct ReplaceOptions {
  bool consolidate = false;  // Swap nodes for cheaper ones,
  double min_saving = 0.05;  // to save at least this share of their price.
  absl::Duration single_node_timeout = absl::Minutes(3);
  absl::Duration multi_node_timeout = absl::Minutes(1);
  // Replace each node that this matches with a new one of its group.
  std::optional<kube::Selector> roll;
  // Where a hard limit leaves no room to launch first, drain first.
  bool terminate_before_launch = false;
};

// Taints that say a node is still starting, or that describe its state and not its kind.
struct TaintOptions {
  std::vector<std::string> startup_keys;
  std::vector<std::string> startup_prefixes;
  std::vector<std::string> status_keys;
};

struct BatchOptions {
  bool buffers = true;  // If not, a CapacityBuffer is sized, and given no room.
  // If not, ProvisioningRequests are passed over, and the pods that consume them are as any others.
  bool provisioning_requests = true;
  // A check-capacity request is served only if this is its parameter processorInstance.
  std::string processor_instance;
};

struct PlanOptions {
  ScaleUpOptions scale_up;
  ScaleDownOptions scale_down;
  ReplaceOptions replace;
  DrainOptions drain;

  // What the timeouts are measured by, from any thread. Without it, only a zero one runs out.
  std::function<absl::Time()> clock;
  Cursor cursor;  // From a truncated plan, to go on where it stopped.

  bool quotas_enabled = true;
  quota::Totals totals;
  // Registered nodes for which this is true count toward no quota or total. From any thread.
  std::function<bool(const kube::Node&)> exclude_from_quotas;

  // Pods of lower priority take no room and cause no growth.
  int32_t expendable_priority_cutoff = -10;
  // If given, pods of other schedulers cause no growth, and keep their nodes.
  std::vector<std::string> allowed_schedulers;
  TaintOptions taints;
  // A member that is younger than this and not ready yet is planned as if it were.
  absl::Duration max_node_startup_time = absl::Minutes(15);

  int threads = 1;  // Below 1 is 1. The plan is the same for any number.
  BatchOptions batch;
};

}  // namespace plimsoll::autoscaler
