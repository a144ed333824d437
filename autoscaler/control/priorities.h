// The priority expander's ConfigMap.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

struct GroupPriorities {
  std::map<std::string, int64_t> by_group;  // For ScaleUpOptions::group_priorities.
  std::vector<std::string> warnings;
};

// Gives each group the highest priority that has a pattern matching some part of its name. As in
// Cluster Autoscaler, a priority below -1 ranks no higher than no match. An error names the file,
// the object and the field.
absl::StatusOr<GroupPriorities> ReadGroupPriorities(const ClusterState& state,
                                                    const std::string& namespace_name);

}  // namespace plimsoll::autoscaler
