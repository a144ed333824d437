// What the planner decides. Codes are an open set, and messages are for people.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/kube/quantity.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

struct ScaleUp {
  std::string node_group;
  int32_t delta = 0;
};

// Where a pod can go: a registered `node`, or else a node of `node_group` that does not exist
// yet. Those are numbered from 0: upcoming, scale-up, then replacement.
struct Placement {
  std::string pod;  // NAMESPACE/NAME.
  std::string node;
  std::string node_group;
  int32_t new_node = 0;
};

// Why a group gets no node for a pod.
struct Reason {
  std::string node_group;  // Empty only if there is no group at all.
  // DoesNotFit, QuotaExceeded, MaxSizeReached, ClusterLimitReached, Backoff, Expendable,
  // Unsupported, NoTemplate, NoNodeGroups, NoReadyNodes, OtherScheduler or TooYoung.
  std::string code;
  std::string message;
  std::optional<quota::Refusal> limit;  // For QuotaExceeded and ClusterLimitReached.
};

// Pods that stay pending for the same reasons, of which each group has at least one.
struct Unschedulable {
  std::vector<std::string> pods;
  std::vector<Reason> reasons;
};

struct Plan {
  std::vector<ScaleUp> scale_ups;  // By name.
  // In an order in which each pod is schedulable on the nodes that the plan ends with.
  std::vector<Placement> placements;
  std::vector<Unschedulable> unschedulable;
  std::vector<std::string> warnings;
};

// Whether a pod fits a node, or a new node of a group.
struct Verdict {
  std::string name;
  bool fits = false;
  // For a node, the kube-scheduler plugin that refuses. For a group, a Reason's code.
  std::string code;
  std::string message;
};

struct PodExplanation {
  kube::ResourceList requests;
  std::vector<Verdict> nodes;        // By name.
  std::vector<Verdict> node_groups;  // By name.
};

}  // namespace plimsoll::autoscaler
