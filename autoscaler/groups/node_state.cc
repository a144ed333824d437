#include "autoscaler/groups/node_state.h"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/variant_forecast.h"
#include "kube/resource_pools.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr std::string_view kNotReadyTaints[] = {
    "node.kubernetes.io/not-ready",           "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/network-unavailable", "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cluster.x-k8s.io/uninitialized",    "karpenter.sh/unregistered",
};

// Passing states that leave a node's readiness to its conditions.
constexpr std::string_view kStateTaints[] = {
    kube::kDeletionTaint,
    kube::kDeletionCandidateTaint,
    kube::kReservedTaint,
    kube::kUnschedulableTaint,
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/shutdown",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
    "karpenter.sh/disrupted",
};

// Vendors whose every resource is some form of their cards.
constexpr std::string_view kGpuVendors[] = {"nvidia.com/", "amd.com/", "gpu.intel.com/",
                                            "habana.ai/"};

bool MeansNotReady(const kube::Taint& taint, const TaintOptions& taints) {
  const std::string& key = taint.key;
  return absl::c_linear_search(kNotReadyTaints, key) ||
         key.ends_with("/agent-not-ready") ||  // Cilium's, and several storage drivers'.
         key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/") ||
         key.starts_with("ignore-taint.cluster-autoscaler.kubernetes.io/") ||
         absl::c_linear_search(taints.startup_keys, key) ||
         absl::c_any_of(taints.startup_prefixes,
                        [&](const std::string& prefix) { return key.starts_with(prefix); });
}

// A device plugin or a DRA driver reports its devices some time after the node is ready.
bool LacksDevices(const kube::Node& node, const NodeGroup& group) {
  if (!group.node_template) return false;
  const kube::Node& model = group.variants.empty()
                                ? *group.node_template
                                : group.variants[VariantForecast(group, {}).VariantOf(node)].node;
  if (!kube::HasPublished(node.pool_drivers, model.resource_slices)) return true;
  const kube::ResourceList& promised = model.allocatable;
  return std::any_of(promised.begin(), promised.end(), [&](const auto& entry) {
    if (entry.first.find('/') == std::string::npos || entry.second.IsZero()) return false;
    const auto reported = node.allocatable.find(entry.first);
    return reported == node.allocatable.end() || reported->second.IsZero();
  });
}

}  // namespace

bool IsGpuResource(std::string_view name) {
  // NVIDIA's network cards share the domain of its GPUs.
  if (name.starts_with("nvidia.com/") &&
      (name.find("rdma") != name.npos || name.find("sriov") != name.npos ||
       name.find("mlnx") != name.npos || name.ends_with("/hostdev"))) {
    return false;
  }
  return absl::c_linear_search(kube::kGpuResources, name) || name.find("gpu") != name.npos ||
         absl::c_any_of(kGpuVendors, [name](std::string_view v) { return name.starts_with(v); });
}

bool OffersGpus(const kube::ResourceList& resources) {
  return absl::c_any_of(resources, [](const auto& entry) {
    return !entry.second.IsZero() && IsGpuResource(entry.first);
  });
}

bool IsControlPlane(const kube::Node& node) {
  return node.meta.labels.contains("node-role.kubernetes.io/control-plane");
}

bool HasTaint(const kube::Node& node, std::string_view key) {
  return absl::c_any_of(node.taints, [&](const kube::Taint& taint) { return taint.key == key; });
}

bool IsBeingRemoved(const kube::Node& node) {
  return node.meta.deleted.has_value() || HasTaint(node, kube::kDeletionTaint);
}

bool IsReserved(const kube::Node& node) { return HasTaint(node, kube::kReservedTaint); }

bool IsUsable(const kube::Node& node, const TaintOptions& taints, const std::string& gpu_label) {
  if (!node.ready) return false;
  for (const kube::Taint& taint : node.taints) {
    if (MeansNotReady(taint, taints)) return false;
  }
  return !node.meta.labels.contains(gpu_label) || OffersGpus(node.allocatable) ||
         !node.pool_drivers.empty();
}

bool IsTransient(const kube::Taint& taint, const TaintOptions& taints) {
  return MeansNotReady(taint, taints) || absl::c_linear_search(kStateTaints, taint.key) ||
         taint.key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/") ||
         absl::c_linear_search(taints.status_keys, taint.key);
}

NodeState StateOf(const kube::Node& node, const NodeGroup* group, const ClusterState& state,
                  const PlanOptions& options) {
  if (IsBeingRemoved(node)) return NodeState::kLeaving;
  const bool usable = IsUsable(node, options.taints, state.gpu_label);
  const bool cordoned = IsCordoned(node);
  const bool may_be_starting = group != nullptr && !cordoned && node.meta.created &&
                               state.now - *node.meta.created < options.max_node_startup_time;
  if (may_be_starting && (!usable || LacksDevices(node, *group))) return NodeState::kStarting;
  if (!usable) return NodeState::kUnready;
  return cordoned ? NodeState::kCordoned : NodeState::kReady;
}

bool RegisteredSince(const kube::Node& node, absl::Time time) {
  // Creation times are whole seconds, by the API server's clock.
  return node.meta.created && *node.meta.created > time - absl::Seconds(1);
}

std::optional<absl::Time> NewestNode(const std::vector<kube::Node>& nodes) {
  std::optional<absl::Time> newest;
  for (const kube::Node& node : nodes) newest = std::max(newest, node.meta.created);
  return newest;
}

bool TaintBefore(const kube::Taint& a, const kube::Taint& b) {
  return std::tie(a.key, a.effect, a.value) < std::tie(b.key, b.effect, b.value);
}

}  // namespace plimsoll::autoscaler
