#include "autoscaler/groups/node_traits.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr std::string_view kMachineLabels[] = {
    kInstanceTypeLabel,
    "beta.kubernetes.io/instance-type",
    "kubernetes.io/arch",
    "beta.kubernetes.io/arch",
    kOsLabel,
    kBetaOsLabel,
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
    "node.kubernetes.io/lifecycle",
    "kubernetes.azure.com/scalesetpriority",
    "cloud.google.com/gke-provisioning",
    "cloud.google.com/machine-family",
};

constexpr std::string_view kMachinePrefixes[] = {"karpenter.k8s.aws/instance-",
                                                 "karpenter.azure.com/sku-"};

constexpr std::string_view kIdentityEndings[] = {"hostname",   "nodename",    "node-name",
                                                 "nodeid",     "node-id",     "instance-id",
                                                 "machine-id", "internal-ip", "external-ip"};

}  // namespace

std::string_view ZoneOf(const kube::Labels& labels) {
  const std::string* zone = FindOrNull(labels, kube::kZoneLabel);
  if (zone == nullptr) zone = FindOrNull(labels, kube::kBetaZoneLabel);
  return zone == nullptr ? std::string_view() : *zone;
}

bool IsTopologyLabel(std::string_view key) {
  return (key.ends_with("zone") || key.ends_with("zone-id") || IsRegionLabel(key)) &&
         absl::c_any_of(kTopologyPrefixes,
                        [key](std::string_view prefix) { return key.starts_with(prefix); });
}

bool IsRegionLabel(std::string_view key) { return key.ends_with("region"); }

bool IsMachineLabel(std::string_view key, const std::string& gpu_label) {
  return key == gpu_label || absl::c_linear_search(kMachineLabels, key) ||
         absl::c_any_of(kMachinePrefixes,
                        [key](std::string_view prefix) { return key.starts_with(prefix); });
}

bool IsOsLabel(std::string_view key) { return key == kOsLabel || key == kBetaOsLabel; }

bool IdentifiesNode(std::string_view key, const std::string& value, const kube::Node& node) {
  return absl::c_any_of(kIdentityEndings,
                        [key](std::string_view end) { return key.ends_with(end); }) ||
         (key.ends_with("/node") && (value == node.meta.name || key.starts_with("topology.")));
}

bool HasAny(const kube::ResourceList& resources) {
  return absl::c_any_of(resources, [](const auto& entry) { return !entry.second.IsZero(); });
}

bool IsSameSize(const kube::ResourceList& a, const kube::ResourceList& b) {
  const kube::Quantity cpu_a = FindOr(a, kube::kCpu);
  const kube::Quantity cpu_b = FindOr(b, kube::kCpu);
  if (cpu_a != cpu_b && !cpu_a.IsZero() && !cpu_b.IsZero()) return false;
  const auto [less, more] =
      std::minmax({FindOr(a, kube::kMemory).Value(), FindOr(b, kube::kMemory).Value()});
  return less <= 0 || more - less <= more / 10;
}

bool Contradicts(const kube::Labels& labels, const kube::Labels& machine_labels, bool any_os) {
  return absl::c_any_of(machine_labels, [&](const auto& label) {
    const std::string* value = FindOrNull(labels, label.first);
    return value != nullptr && *value != label.second && !(any_os && IsOsLabel(label.first));
  });
}

}  // namespace plimsoll::autoscaler
