#include "autoscaler/groups/registry/health.h"

#include "autoscaler/groups/node_state.h"

namespace plimsoll::autoscaler {

void NodeCounts::Add(const kube::Node& node, const NodeGroup* group, const ClusterState& state,
                     const PlanOptions& options) {
  switch (StateOf(node, group, state, options)) {
    case NodeState::kReady:
    case NodeState::kCordoned:
      ++ready;
      break;
    case NodeState::kStarting:
      ++starting;
      break;
    case NodeState::kUnready:
      ++unready;
      break;
    case NodeState::kLeaving:
      ++leaving;
      break;
  }
}

// Overdue nodes are left out: one group's stock-out must not make the whole cluster unhealthy.
NodeCounts& NodeCounts::operator+=(const NodeCounts& other) {
  ready += other.ready;
  starting += other.starting;
  unready += other.unready;
  leaving += other.leaving;
  upcoming += other.upcoming;
  return *this;
}

bool IsHealthy(const NodeCounts& counts, const HealthOptions& options) {
  const int32_t broken = counts.unready + counts.overdue;
  return broken <= options.ok_unready_count ||
         100.0 * broken <= options.max_unready_percentage *
                               (counts.registered() + counts.upcoming + counts.overdue);
}

}  // namespace plimsoll::autoscaler
