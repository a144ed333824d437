// What the planner decides. Codes are an open set, and messages are for people.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "plimsoll/kube/quantity.h"
#include "plimsoll/kube/scale_reason.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

struct ScaleUp {
  std::string node_group;
  int32_t delta = 0;
  kube::ScaleReason reason =
      kube::ScaleReason::kPendingPods;  // The first that any of its nodes has.
};

struct ScaleDown {
  std::string node;
  std::string node_group;
  kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
};

struct Replacement {
  enum class Order : uint8_t { kLaunchFirst, kTerminateFirst };

  std::vector<std::string> remove;
  std::vector<ScaleUp> add;
  Order order = Order::kLaunchFirst;
  bool roll = false;  // Like for like, as against a saving.
  kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
};

// Why a node stays. docs/shrinking.md lists the codes.
struct Kept {
  std::string node;
  std::string code;
  std::string message;
  // What is in the way, where it is one of these.
  std::string pod;
  std::string budget;
  std::optional<quota::Refusal> limit;
  std::string policy;
  std::optional<absl::Time> until;  // When the policy lets it go, if that is known.
};

// Where the searches for savings start. Empty is the beginning. Pass a plan's own back as it is:
// what the strings hold may change between releases.
struct Cursor {
  std::string single_node;
  std::string multi_node;
};

// Where a pod can go: a registered `node`, or else a node of `node_group` that does not exist
// yet. Those are numbered from 0: upcoming, scale-up, then replacement.
struct Placement {
  std::string pod;  // NAMESPACE/NAME.
  std::string node;
  std::string node_group;
  int32_t new_node = 0;
  std::string from_node;  // The node that it is displaced from. Empty for a pending pod.
  std::string zone;       // Of a node that does not exist yet, if it has one.
};

// Why a group gets no node for a pod.
struct Reason {
  std::string node_group;  // Empty only if there is no group at all.
  // DoesNotFit, QuotaExceeded, MaxSizeReached, ClusterLimitReached, Backoff, Expendable,
  // Unsupported, NoTemplate, NoNodeGroups, NoReadyNodes, OtherScheduler, TooYoung, VariantUnsure,
  // ScaleUpLimitReached, GangIncomplete or ProvisioningRequest.
  std::string code;
  std::string message;
  std::optional<quota::Refusal> limit;  // For QuotaExceeded and ClusterLimitReached.
};

// Pods that stay pending for the same reasons, of which each group has at least one.
struct Unschedulable {
  std::vector<std::string> pods;
  std::vector<Reason> reasons;
};

// An object that bears on the answer, and was not counted.
struct LeftOut {
  std::string object;  // KIND/NAMESPACE/NAME, or KIND/NAME.
  std::string message;
};

// The room that a plan keeps for a CapacityBuffer.
struct BufferOutcome {
  std::string buffer;  // NAMESPACE/NAME.
  int32_t wanted = 0;
  int32_t placed = 0;
  std::string message;  // Why it is not valid, or why fewer are placed.
  bool valid = true;
  bool cut_by_resource_quota = false;
  std::vector<ScaleUp> add;  // Its part of the plan's scale-ups.
};

struct ProvisioningOutcome {
  std::string request;       // NAMESPACE/NAME.
  bool provisioned = false;  // All its pods have room, once the plan's nodes have come.
  std::string message;
  bool ready = false;  // They have it on nodes that are ready now.
  bool valid = true;
  std::vector<ScaleUp> add;  // Its part of the plan's scale-ups.
};

struct Plan {
  std::vector<ScaleUp> scale_ups;      // By name.
  std::vector<ScaleDown> scale_downs;  // By name.
  std::vector<Replacement> replacements;
  // In an order in which each pod is schedulable on the nodes that the plan ends with.
  std::vector<Placement> placements;
  std::vector<Unschedulable> unschedulable;
  // By name: each node that stays though it is at or below its threshold, or was to be rolled.
  std::vector<Kept> kept;
  bool truncated = false;  // A timeout cut a search short.
  Cursor cursor;           // Where the searches for savings stopped.
  std::vector<std::string> warnings;
  // No scale-up that places the same pods costs less than this an hour. Absent unless the plan buys
  // nodes, every group has a price, and a useful bound was quick to find.
  std::optional<double> price_lower_bound;
  std::vector<LeftOut> left_out;

  std::vector<BufferOutcome> buffers;  // By name.
  // By name: those of the two classes that have neither failed nor expired.
  std::vector<ProvisioningOutcome> provisioning_requests;
  // Empty nodes that buffers give up, so that pending pods can have their quota.
  std::vector<std::string> yielded;
};

// Whether a pod fits a node, or a new node of a group.
struct Verdict {
  std::string name;
  bool fits = false;
  // For a node, the kube-scheduler plugin that refuses, or Unsupported. For a group, a Reason's
  // code.
  std::string code;
  std::string message;
};

struct PodExplanation {
  kube::ResourceList requests;
  std::vector<Verdict> nodes;        // By name.
  std::vector<Verdict> node_groups;  // By name.
};

// What a plan does with one node: exactly one of scale_down, replacement and kept is set.
struct NodeExplanation {
  std::string node_group;  // Empty if it is in none.
  double utilization = 0;
  double threshold = 0;
  std::vector<Placement> moves;  // Where its pods go.
  std::optional<ScaleDown> scale_down;
  std::optional<Replacement> replacement;
  std::optional<Kept> kept;
  // Each way in which a DisruptionPolicy holds it now, whatever else keeps it.
  std::vector<Kept> holds;
};

}  // namespace plimsoll::autoscaler
