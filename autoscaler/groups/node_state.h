// What a node's labels, taints and conditions say about its role and where it is in its life.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// A GPU in any form: whole, a MIG slice, a time-sliced share or a part of its memory.
bool IsGpuResource(std::string_view name);
bool OffersGpus(const kube::ResourceList& resources);

bool IsControlPlane(const kube::Node& node);

// It has the deletion taint, or its object is terminating.
bool IsBeingRemoved(const kube::Node& node);

bool HasTaint(const kube::Node& node, std::string_view key);

// Whether it is cordoned only until the pods that it was bought for are ready to take it.
bool IsReserved(const kube::Node& node);
inline bool IsCordoned(const kube::Node& node) { return node.unschedulable && !IsReserved(node); }

// It is ready, has no taint of a failed or starting node, and reports the GPUs that its GPU label
// promises.
bool IsUsable(const kube::Node& node, const TaintOptions& taints, const std::string& gpu_label);

// Whether a taint tells of one node's passing state, so that a new node would not keep it.
bool IsTransient(const kube::Taint& taint, const TaintOptions& taints);

enum class NodeState : uint8_t {
  kReady,
  kStarting,  // Not ready yet, and planned as it will be.
  kCordoned,
  kUnready,
  kLeaving,  // Being removed, and planned as gone.
};

// `group` is null for a node that is in none.
NodeState StateOf(const kube::Node& node, const NodeGroup* group, const ClusterState& state,
                  const PlanOptions& options);

// Whether the node registered at or after `time`, which is by this machine's clock.
bool RegisteredSince(const kube::Node& node, absl::Time time);
// When the newest was created. That is by the API server's clock, which may differ from this
// machine's, so it tells which nodes came later.
std::optional<absl::Time> NewestNode(const std::vector<kube::Node>& nodes);

// An order to sort taints by.
bool TaintBefore(const kube::Taint& a, const kube::Taint& b);

}  // namespace plimsoll::autoscaler
