// Where node groups come from, other than a plugin's own word.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "autoscaler/groups/node_template.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// The most that groups' targets, or minimums where those are higher, may add up to. A plan holds
// each such node in memory.
inline constexpr int64_t kMostWantedNodes = 1'000'000;
std::string TooManyWantedNodes(int64_t total);

// How many nodes a plan may have to hold for the group, whatever pods are pending.
int64_t WantedNodes(const NodeGroup& group, bool enforce_min_size);

// The group's upcoming nodes still count toward limits, but a plan holds none and adds none.
void Freeze(NodeGroup& group, const std::string& why);

// What must hold of manifests that no provider stands behind: each has a maxSize, and together they
// are within the limit on sizes. The functions below check it too.
absl::Status CheckGroupSizes(const std::vector<kube::NodeGroupManifest>& manifests);

// The groups of a cluster that has no provider, sorted by name, each with what its next node may
// be. They are those of the manifests, or if there are none the pools that well-known labels name.
// A node that two manifests select belongs to the first.
absl::StatusOr<std::vector<NodeGroup>> GroupsWithoutProvider(
    const std::vector<kube::NodeGroupManifest>& manifests, const kube::Objects& objects,
    const TemplateOptions& options, absl::Time now);

// The same groups for a simulated cloud to run. Each has only the template that CompleteTemplate
// gives it, so that what the cloud makes owes nothing to what Plimsoll predicts.
absl::StatusOr<std::vector<NodeGroup>> GroupsFromManifests(
    const std::vector<kube::NodeGroupManifest>& manifests, const std::vector<kube::Node>& nodes,
    const TemplateOptions& options);
std::vector<NodeGroup> GroupsFromPoolLabels(const std::vector<kube::Node>& nodes,
                                            const TemplateOptions& options);

}  // namespace plimsoll::autoscaler
