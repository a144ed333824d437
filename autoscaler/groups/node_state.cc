#include "autoscaler/groups/node_state.h"

#include <string_view>

#include "absl/algorithm/container.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr std::string_view kNotReadyTaints[] = {
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/network-unavailable",
};

// Passing states that leave a node's readiness to its conditions.
constexpr std::string_view kStateTaints[] = {
    kube::kDeletionTaint,
    kube::kDeletionCandidateTaint,
    kube::kUnschedulableTaint,
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cloudprovider.kubernetes.io/shutdown",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
    "karpenter.sh/disrupted",
};

bool MeansNotReady(const kube::Taint& taint, const TaintOptions& taints) {
  const std::string& key = taint.key;
  return absl::c_linear_search(kNotReadyTaints, key) ||
         key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/") ||
         key.starts_with("ignore-taint.cluster-autoscaler.kubernetes.io/") ||
         absl::c_linear_search(taints.startup_keys, key) ||
         absl::c_any_of(taints.startup_prefixes,
                        [&](const std::string& prefix) { return key.starts_with(prefix); });
}

}  // namespace

bool HasGpus(const kube::ResourceList& resources) {
  return absl::c_any_of(kube::kGpuResources, [&](const char* name) {
    const auto found = resources.find(name);
    return found != resources.end() && !found->second.IsZero();
  });
}

bool IsControlPlane(const kube::Node& node) {
  return node.meta.labels.contains("node-role.kubernetes.io/control-plane");
}

bool IsBeingRemoved(const kube::Node& node) {
  return node.meta.deleted.has_value() || absl::c_any_of(node.taints, [](const kube::Taint& taint) {
           return taint.key == kube::kDeletionTaint;
         });
}

bool IsUsable(const kube::Node& node, const TaintOptions& taints, const std::string& gpu_label) {
  if (!node.ready) return false;
  for (const kube::Taint& taint : node.taints) {
    if (MeansNotReady(taint, taints)) return false;
  }
  return !node.meta.labels.contains(gpu_label) || HasGpus(node.allocatable);
}

bool IsTransient(const kube::Taint& taint, const TaintOptions& taints) {
  return MeansNotReady(taint, taints) || absl::c_linear_search(kStateTaints, taint.key) ||
         taint.key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/") ||
         absl::c_linear_search(taints.status_keys, taint.key);
}

}  // namespace plimsoll::autoscaler
