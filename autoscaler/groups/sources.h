// Where node groups and their templates come from, other than a plugin's own word.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// The most that groups' targets, or minimums where those are higher, may add up to. A plan holds
// each such node in memory.
inline constexpr int64_t kMostWantedNodes = 1'000'000;
std::string TooManyWantedNodes(int64_t total);

struct TemplateOptions {
  TaintOptions taints;
  std::string gpu_label;
  // Never copied from members into a given template: the keys that --roll-nodes names.
  std::vector<std::string> unshared_labels;
  bool uncordon = false;  // --scale-from-unschedulable
};

TemplateOptions TemplateOptionsFor(const PlanOptions& options, std::string gpu_label,
                                   bool uncordon);

// A new node of the group as it would register: `given`, with what it lacks filled in from the
// members, or else a member as the model. Nothing if neither tells a new node's capacity.
std::optional<kube::Node> CompleteTemplate(std::string_view group,
                                           const std::optional<kube::Node>& given,
                                           const std::vector<const kube::Node*>& members,
                                           const TemplateOptions& options);

// Sorted by name. A node that two manifests select belongs to the first.
absl::StatusOr<std::vector<NodeGroup>> GroupsFromManifests(
    const std::vector<kube::NodeGroupManifest>& manifests, const std::vector<kube::Node>& nodes,
    const TemplateOptions& options);

// One group for each pool that the nodes' well-known labels name, sorted by name.
std::vector<NodeGroup> GroupsFromPoolLabels(const std::vector<kube::Node>& nodes,
                                            const TemplateOptions& options);

}  // namespace plimsoll::autoscaler
