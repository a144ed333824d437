#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/disruption_guard.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/actuation/resizer.h"
#include "autoscaler/actuation/scale_up_sender.h"
#include "autoscaler/planner/planning_session.h"

#include "autoscaler/groups/registry/group_registry.h"

namespace plimsoll::autoscaler {

// Starts a plan's removals and replacements, and sees each replacement through: launch, wait,
// drain, or the other way round. One that cannot finish is undone. The Drainer does the draining.
class Replacer {
 public:
  Replacer(Cluster& cluster, GroupRegistry& registry, LedgerStore& store, const Resizer& resizer,
           Backoffs& backoffs, const DisplacedPods& displaced, DisruptionGuard& disruption,
           const LoopOptions& options);

  // The plan's `kept` are the nodes that were to be rolled.
  absl::Status Start(PlanningSession& session, Plan plan);
  void Advance(PlanningSession& session);
  // Starts the drain of each replacement whose new nodes have come, once its pods have places.
  // Returns whether Steps has changed in a way that bears on this cycle's plan.
  bool BeginDrains(PlanningSession& session);

  // Adds the nodes that replacements are ready to ask for.
  // Returns whether any must wait a second.
  bool AddWants(absl::Time now, Wants& wants) const;
  // Marks up to that many of the group's, of replacements for that reason, as asked for.
  static void MarkRequested(const GroupRegistry::Group& group, kube::ScaleReason reason,
                            int32_t nodes, absl::Time now, Ledger& ledger);

  std::vector<InFlight::Step> Steps(const PlanningSession& session) const;
  // Whether the node is a replacement's old one, or is or may turn out to be a new one.
  bool Protects(const kube::Node& node, const std::string& group) const;
  bool HasStoppedRolling(const std::string& group) const;
  // Whether a new node of the group has come, and cannot take its pods so far.
  bool HasUnusableNode(const std::string& group) const;
  // By group, the codes of what keeps a roll from its next node.
  DisruptionGuard::Stops Stalls() const;

 private:
  using ReplacementRecord = Ledger::ReplacementRecord;

  // A replacement whose new nodes are ready, and whose pods would find no place.
  struct Wait {
    absl::Time since;
    bool unusable = false;  // More nodes like them would not help.
  };

  absl::Status Record(PlanningSession& session, const Plan& plan);
  void AddRemovals(PlanningSession& session, const std::vector<std::string>& nodes,
                   const Ledger::Removal& kind, Ledger& ledger) const;
  void Claim(PlanningSession& session, ReplacementRecord& replacement,
             std::set<std::string>& taken);
  // Why its new nodes will not come, or empty.
  std::string Obstacle(PlanningSession& session, const ReplacementRecord& replacement) const;
  // Why it is no longer wanted, or empty.
  std::string Cancellation(PlanningSession& session, const ReplacementRecord& replacement) const;
  // What a policy has against it, unless it has evicted a pod.
  std::optional<Hold> HoldOn(PlanningSession& session, const ReplacementRecord& replacement) const;
  bool IsIntact(PlanningSession& session, const ReplacementRecord& replacement) const;
  std::vector<std::string> SpareNodes(PlanningSession& session,
                                      const ReplacementRecord& replacement) const;
  void Finish(const ReplacementRecord& replacement);
  void ReportStall(PlanningSession& session, const Plan& plan);
  void Step(PlanningSession& session, int64_t id, std::set<std::string>& taken);
  bool AwaitPlaces(PlanningSession& session, const ReplacementRecord& replacement,
                   const Kept& kept);
  bool Undo(PlanningSession& session, const ReplacementRecord& replacement, const std::string& why,
            bool failed = true);
  void UndoFailedLaunch(PlanningSession& session, const ReplacementRecord& replacement,
                        const std::string& why);

  Cluster& cluster_;
  GroupRegistry& registry_;
  LedgerStore& store_;
  const Resizer& resizer_;
  Backoffs& backoffs_;
  const DisplacedPods& displaced_;
  DisruptionGuard& disruption_;
  const LoopOptions& options_;
  DisruptionGuard::Stops stalls_;  // Reported since the roll last moved.
  std::map<int64_t, Wait> waits_;  // By replacement.
};

}  // namespace plimsoll::autoscaler
