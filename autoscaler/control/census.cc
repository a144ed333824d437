#include "autoscaler/control/census.h"

#include <vector>

namespace plimsoll::autoscaler {
namespace {

void Count(Scene::NodeState state, NodeCounts& counts) {
  switch (state) {
    case Scene::NodeState::kReady:
    case Scene::NodeState::kCordoned:
      ++counts.ready;
      break;
    case Scene::NodeState::kStarting:
      ++counts.starting;
      break;
    case Scene::NodeState::kUnready:
      ++counts.unready;
      break;
    case Scene::NodeState::kLeaving:
      ++counts.leaving;
      break;
  }
}

}  // namespace

Census TakeCensus(Turn& turn, const std::set<std::string>& ghosts) {
  const ClusterState& state = turn.state();
  Census census;
  std::vector<bool> counted(state.objects.nodes.size());
  for (const NodeGroup& group : state.groups) {
    NodeCounts& counts = census.groups[group.name];
    for (const std::string& name : group.members) {
      const kube::Node* node = turn.FindNode(name);
      const Scene::NodeState node_state = StateOf(*node, &group, state, turn.options());
      Count(node_state, counts);
      Count(node_state, census.cluster);
      counted[node - state.objects.nodes.data()] = true;
    }
  }
  for (size_t i = 0; i < counted.size(); ++i) {
    if (!counted[i] && !ghosts.contains(state.objects.nodes[i].meta.name))
      Count(StateOf(state.objects.nodes[i], nullptr, state, turn.options()), census.cluster);
  }
  return census;
}

bool IsHealthy(const NodeCounts& counts, const HealthOptions& options) {
  const int32_t broken = counts.unready + counts.overdue;
  return broken <= options.ok_unready_count ||
         100.0 * broken <= options.max_unready_percentage *
                               (counts.registered() + counts.upcoming + counts.overdue);
}

}  // namespace plimsoll::autoscaler
