// Finds the quotas that cannot bind, and what each may have meant.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kube/devices/device_counts.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

inline constexpr char kIneffectiveCondition[] = "Ineffective";

// A quota that selects no node or variant, limits a name that none has, or is checked for no
// launch.
struct IneffectiveQuota {
  // "CapacityQuota/NAME", the fact and the hint.
  std::string ToString() const;
  kube::Condition ToCondition() const;

  const kube::CapacityQuota* quota = nullptr;
  const char* reason = "";  // Of its condition, unless it forbids.
  bool forbids = false;     // The limits concerned are 0, which is how to keep something out.
  std::string fact;         // Such as: limits "gpus", which no node or variant has
  std::string hint;         // Empty, or such as: ; did you mean "nvidia.com/gpu"?
};

// The objects need not belong to one ClusterState.
struct QuotaScope {
  std::vector<const kube::CapacityQuota*> quotas;
  std::vector<const kube::Node*> nodes;
  std::vector<const NodeGroup*> groups;
  std::string gpu_label;
  std::shared_ptr<const kube::DeviceCounts> devices;  // May be null.
};

QuotaScope ScopeOf(const ClusterState& state);

// By name. The work for each quota does not grow with the nodes, but for one bit each.
std::vector<IneffectiveQuota> FindIneffectiveQuotas(const QuotaScope& scope);

// The text of those that do not merely forbid something.
std::vector<std::string> QuotaWarnings(const ClusterState& state);

}  // namespace plimsoll::autoscaler
