#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "autoscaler/actuation/backoffs.h"
#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/displaced_pods.h"
#include "autoscaler/groups/registry/group_registry.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// The code of a node whose roll only waits for the steps before it.
inline constexpr char kWaitsItsTurn[] = "WaitsItsTurn";

// Stops a series of drains at the first pod that is left without a place, and of replacements at
// the first new node that does not work. It says why, and lets them go on when the cause is gone.
class DisruptionGuard {
 public:
  // By group, the codes of what stops its nodes from being drained or replaced.
  using Stops = std::map<std::string, std::set<std::string>>;

  // The arguments must outlive it.
  DisruptionGuard(Cluster& cluster, const GroupRegistry& registry, Backoffs& backoffs,
                  DisplacedPods& displaced, const LoopOptions& options);

  // Call once the cycle's steps have been taken on, and before any is started.
  // `has_backlog` is whether a limit keeps pods pending. Returns whether a step that was held back
  // may now be allowed.
  bool Observe(PlanningSession& session, const Ledger& ledger, bool has_backlog);

  void NoteReplaced(const Ledger::ReplacementRecord& replacement);
  // The group gave no node, or one that the pods cannot use.
  void NoteBadNode(const Ledger::ReplacementRecord& replacement, const std::string& group,
                   const std::string& why, absl::Time now);
  // A node was bought for a saving and given back.
  void NoteWastedSaving(const std::string& group, const std::string& why, absl::Time now);
  // Other pods took the new node, which therefore stays.
  void NoteRoomTaken(const std::string& group, absl::Time now);
  // A drain of the node is being undone. `culprit` is the pod that it failed for, or null.
  void NoteUndoneDrain(const std::string& node, const kube::Pod* culprit, const std::string& why,
                       absl::Time now);

  bool MayDrain() const { return may_drain_; }
  // Why a replacement must not start, while `rolls` are the groups that have one under way.
  std::optional<Kept> Objection(const ClusterModel& model, const Disruption& disruption,
                                const std::set<std::string>& rolls) const;
  // Whether a pending pod is likely to go back to a node whose drain was just undone.
  bool IsReturning(const kube::Pod& pod) const;
  const Stops& stops() const { return stops_; }

 private:
  // What a roll has met is forgotten when --roll-nodes changes.
  std::string KeyOf(const std::string& group, bool roll) const;
  std::optional<Kept> GroupObjection(const std::string& group, bool roll, bool drains_first,
                                     absl::Time now) const;

  void LiftBackoffs(PlanningSession& session, bool has_backlog);
  bool HasWorkingNodeSince(PlanningSession& session, const NodeGroup& group,
                           absl::Time since) const;
  void JudgeDisplaced(absl::Time now, Stops& stops);
  void Stop(const std::string& group, const char* code, bool roll, const std::string& why,
            Stops& stops);

  Cluster& cluster_;
  const GroupRegistry& registry_;
  Backoffs& backoffs_;
  DisplacedPods& displaced_;
  const LoopOptions& options_;

  bool may_drain_ = true;
  bool may_roll_ = true;

  std::set<std::string> proven_;  // The groups in which the last roll of a node went well.
  std::map<std::string, absl::Time> template_since_;   // By group.
  std::map<std::string, absl::Time> returning_until_;  // By workload.
  Stops stops_;
};

}  // namespace plimsoll::autoscaler
