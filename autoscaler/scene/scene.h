#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "autoscaler/scene/underway.h"
#include "autoscaler/scheduling/snapshot.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

using GroupId = uint32_t;

// What stays fixed while one plan is made: the snapshot, the groups and the quotas' books. It
// points into the state and the options.
struct Scene {
  struct Group {
    bool CanGrow() const { return kind != kNone && spec->backoff.empty(); }

    const NodeGroup* spec;
    TemplateId kind = kNone;
    double price = 0;  // Positive. From capacity if any group lacks a price.
    int64_t rank = std::numeric_limits<int64_t>::min();  // For the priority expander.
    std::vector<NodeId> members;
    int32_t coming = 0;  // Upcoming nodes, and those held for a replacement.
    int32_t size = 0;    // Those, and the members that are staying.
  };
  enum class NodeState : uint8_t {
    kReady,
    kStarting,  // Not ready yet, and planned as it will be.
    kCordoned,
    kUnready,
    kLeaving,  // Being removed, and planned as gone.
  };

  bool TakesPods(NodeId node) const { return node_states[node] <= NodeState::kStarting; }

  const kube::Node& NodeOf(NodeId node) const { return *snapshot->nodes[node].node; }

  GroupId FindGroup(std::string_view name) const;  // kNone if there is none.

  const ClusterState& state;
  const PlanOptions& options;
  Underway underway;
  std::vector<Group> groups;  // By name.
  std::vector<GroupId> group_of_template;

  // Registered nodes, by name.
  std::vector<GroupId> group_of;
  std::vector<NodeState> node_states;
  std::deque<kube::Node> started_nodes;

  std::unique_ptr<const Snapshot> snapshot;
  std::unique_ptr<const quota::Tracker> tracker;
};

enum class View : uint8_t {
  kPlanning,  // Starting nodes are ready, and expendable pods take no room.
  kAsItStands,
};

Scene SetScene(const ClusterState& state, const PlanOptions& options, View view,
               Underway underway = {});

// `group` is null for a node that is in none.
Scene::NodeState StateOf(const kube::Node& node, const NodeGroup* group, const ClusterState& state,
                         const PlanOptions& options);

// Whether the pod's scheduler is one of those that the options allow.
bool HasAllowedScheduler(const kube::PodSpec& spec, const PlanOptions& options);

}  // namespace plimsoll::autoscaler
