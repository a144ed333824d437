// How many nodes are in each state, and when so many are broken that adding more would not help.
#pragma once

#include <cstdint>

#include "absl/time/time.h"
#include "autoscaler/groups/backoff.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"

namespace plimsoll::autoscaler {

// A lifecycle hook holds a deleted machine for an hour by default, and may be renewed.
inline constexpr absl::Duration kLongestTermination = absl::Hours(2);

struct HealthOptions {
  absl::Duration max_provision_time = absl::Minutes(15);
  int32_t ok_unready_count = 3;
  double max_unready_percentage = 45;
  bool force_delete_unregistered = false;               // Even below a group's minimum size.
  absl::Duration template_expiry = absl::Hours(87600);  // --node-info-cache-expire-time
  BackoffOptions backoff;
  absl::Duration cloud_settle_time = absl::Minutes(2);  // How stale a provider's reads may be.
};

struct NodeCounts {
  // `group` is null for a node that is in none.
  void Add(const kube::Node& node, const NodeGroup* group, const ClusterState& state,
           const PlanOptions& options);
  NodeCounts& operator+=(const NodeCounts& other);
  int32_t registered() const { return ready + starting + unready + leaving; }

  bool operator==(const NodeCounts&) const = default;

  int32_t ready = 0;  // Cordoned ones too.
  int32_t starting = 0;
  int32_t unready = 0;
  int32_t leaving = 0;
  int32_t upcoming = 0;
  int32_t overdue = 0;
};

// So many nodes being broken suggests a cause that new nodes would share.
bool IsHealthy(const NodeCounts& counts, const HealthOptions& options);

}  // namespace plimsoll::autoscaler
