#pragma once

#include <memory>
#include <vector>

#include "autoscaler/scheduling/snapshot.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// Nodes and templates are numbered in the order given. Every group must have a template.
inline std::unique_ptr<const Snapshot> SnapshotOf(const kube::Objects& objects,
                                                  const std::vector<NodeGroup>& groups = {},
                                                  int threads = 1) {
  SnapshotInput input = {.objects = &objects, .threads = threads};
  for (const kube::Node& node : objects.nodes) input.nodes.push_back(&node);
  for (const NodeGroup& group : groups) input.templates.push_back({&*group.node_template});
  return TakeSnapshot(input);
}

}  // namespace plimsoll::autoscaler
