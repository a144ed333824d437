#pragma once

#include <memory>
#include <variant>

#include "kube/devices/device_counts.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

// For TrackerOptions::devices. Null if `counts` is.
decltype(quota::TrackerOptions::devices) ChargeForDevices(
    std::shared_ptr<const kube::DeviceCounts> counts);

// A tracker that holds the cluster's quotas, its nodes, and its groups' upcoming and doubtful ones.
std::unique_ptr<quota::Tracker> TrackUsage(const ClusterState& state, const PlanOptions& options,
                                           bool counts_devices = true);

// The quota, with a limit on the price that never binds if it has none, so that a tracker sums it.
kube::CapacityQuota CountingPrice(kube::CapacityQuota quota);

// Holds room under every hard limit for `count` new nodes of a group that has a template, each
// as the variant that costs that limit most.
std::variant<quota::Reservation, quota::Refusal> ReserveWorstCase(
    quota::Tracker& tracker, const NodeGroup& group, int64_t count,
    kube::ScaleReason reason = kube::ScaleReason::kPendingPods);

}  // namespace plimsoll::autoscaler
