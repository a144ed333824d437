#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/price_scale.h"
#include "autoscaler/groups/variant_forecast.h"
#include "autoscaler/model/gangs.h"
#include "autoscaler/model/stand_ins.h"
#include "autoscaler/policy/disruption_rules.h"
#include "autoscaler/scheduling/snapshot.h"
#include "autoscaler/scheduling/snapshot_updater.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/in_flight.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

using GroupId = uint32_t;

// How many nodes a group is tried with, for pods that only some of its variants suit.
inline constexpr std::ptrdiff_t kTrialNodes = 3;

// What stays fixed while one plan is made: the snapshot, the groups and the quotas' usage. It
// points into the state, the options and what is in flight.
struct ClusterModel {
  struct Group {
    bool CanGrow() const { return kind != kNone && spec->backoff.empty(); }
    // The cloud chooses among its variants.
    bool CloudPicksVariant() const { return !zone_kinds.empty(); }
    // What pods are planned onto in the node that follows `ordinal` coming or new ones.
    TemplateId KindAt(int64_t ordinal) const {
      return CloudPicksVariant() ? zone_kinds[forecast->ZoneAt(ordinal)] : kind;
    }
    // How many nodes may be bought so as to get one in the zone that a pod needs.
    int64_t Reach() const {
      return zone_kinds.size() > 1 ? std::max(std::ssize(zone_kinds), kTrialNodes) : 1;
    }

    const NodeGroup* spec;
    // What any new node is sure to offer. If the group picks, it is the likely variant.
    TemplateId kind = kNone;
    double price = 0;  // Of a likely new node. Positive, and perhaps an estimate.
    Price dearest;     // The most that a node of `kind` may cost.
    int64_t rank = std::numeric_limits<int64_t>::min();  // For the priority expander.
    // 0 unless it failed lately, then 1 for the groups that failed longest ago, and so on.
    int32_t failure_order = 0;
    std::vector<NodeId> members;
    int32_t coming = 0;  // Upcoming nodes, and those held for a replacement.
    int32_t size = 0;    // Those, and the members that are staying.

    // The rest is only for a group that has variants.
    std::optional<VariantForecast> forecast;
    bool picks = false;                     // The plan chooses among them.
    std::vector<TemplateId> variant_kinds;  // By variant. kNone for one that is not expected.
    std::vector<TemplateId> zone_kinds;     // By zone: what a new node there is sure to offer.
  };
  // One of the snapshot's templates.
  struct TemplateInfo {
    GroupId group;
    uint32_t variant = kNone;  // If it is one of the group's.
    double price = 0;
  };
  bool TakesPods(NodeId node) const { return node_states[node] <= NodeState::kStarting; }

  // Whether it is young enough to be still starting.
  bool IsNew(NodeId node) const {
    return NodeOf(node).meta.created > state.now - options.max_node_startup_time;
  }

  const kube::Node& NodeOf(NodeId node) const { return *snapshot->nodes[node].node; }

  std::vector<const kube::Node*> NodesOf(const std::vector<NodeId>& nodes) const;
  GroupId FindGroup(std::string_view name) const;  // kNone if there is none.
  const StandIns& OwnerOf(PodId stand_in) const;

  const ClusterState& state;
  const PlanOptions& options;
  const InFlight& in_flight;
  std::vector<Group> groups;        // By name.
  std::vector<TemplateInfo> kinds;  // By template.

  // Registered nodes, by name.
  std::vector<GroupId> group_of;
  std::vector<uint32_t> variant_of;  // kNone unless its group has variants.
  std::vector<Price> node_prices;
  std::vector<NodeState> node_states;
  std::deque<kube::Node> started_nodes;

  std::unique_ptr<const Snapshot> snapshot;
  std::unique_ptr<SnapshotUpdater> updater;  // Null unless the model can follow its pods.
  std::unique_ptr<const quota::Tracker> tracker;
  std::shared_ptr<const DisruptionRules> rules;

  std::vector<StandIns> stand_ins;
  std::vector<Gang> gangs;
};

enum class View : uint8_t {
  kPlanning,  // Starting nodes are ready, and expendable pods take no room.
  kLasting,   // The same, with an updater where one can work.
  kAsItStands,
};

// `rules` are made if they are null.
ClusterModel BuildModel(const ClusterState& state, const PlanOptions& options, View view,
                        const InFlight& in_flight,
                        std::shared_ptr<const DisruptionRules> rules = nullptr);

// Whether the pod's scheduler is one of those that the options allow.
bool HasAllowedScheduler(const kube::PodSpec& spec, const PlanOptions& options);

}  // namespace plimsoll::autoscaler
