// What a node's labels and resources describe: its machine type, its zone, or that one node.
#pragma once

#include <string>
#include <string_view>

#include "base/lookup.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

inline constexpr char kInstanceTypeLabel[] = "node.kubernetes.io/instance-type";
inline constexpr char kOsLabel[] = "kubernetes.io/os";
inline constexpr char kBetaOsLabel[] = "beta.kubernetes.io/os";

// The keys of all topology labels start with one of these.
inline constexpr std::string_view kTopologyPrefixes[] = {"failure-domain.", "topology."};

// Empty if the labels name none.
std::string_view ZoneOf(const kube::Labels& labels);

// A zone or region, under any name. Storage drivers have their own: topology.ebs.csi.aws.com/zone.
bool IsTopologyLabel(std::string_view key);
bool IsRegionLabel(std::string_view key);

// It follows from the machine type: instance type, architecture, OS, capacity type, GPU model.
bool IsMachineLabel(std::string_view key, const std::string& gpu_label);
bool IsOsLabel(std::string_view key);

// A host name, an instance ID or the like.
bool IdentifiesNode(std::string_view key, const std::string& value, const kube::Node& node);

// An extended resource, which a device plugin reports some time after the node is ready.
inline bool IsDevice(std::string_view resource) {
  return resource.find('/') != std::string_view::npos;
}

bool HasAny(const kube::ResourceList& resources);

// Equal cpu, and memory within a tenth: a template tends to give a machine's nominal size, a little
// above what its kubelet reports. What either does not name is taken to agree.
bool IsSameSize(const kube::ResourceList& a, const kube::ResourceList& b);

// Whether `labels` has another value for any of `machine_labels`, but for the OS if `any_os`.
bool Contradicts(const kube::Labels& labels, const kube::Labels& machine_labels, bool any_os);

}  // namespace plimsoll::autoscaler
