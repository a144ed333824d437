#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "autoscaler/actuation/drainer.h"
#include "autoscaler/actuation/replacer.h"
#include "autoscaler/actuation/thrash_guard.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Decides when nodes go. A node must have been in the plan for its waiting time, no pause may be in
// force, and a fresh plan within the parallelism caps must still remove it.
class ScaleDownStep {
 public:
  ScaleDownStep(const GroupRegistry& registry, const LedgerStore& store, const Resizer& resizer,
                const Replacer& replacer, const Backoffs& backoffs, const ThrashGuard& thrash_guard,
                const DisruptionGuard& disruption, const LoopOptions& options);

  // The steps to start now. `epoch` changes whenever the world does, and searches rest until then.
  Plan Decide(PlanningSession& session, uint64_t epoch);

  void NoteScaleUp(const std::string& group, absl::Time now);

  // Each of these goes without waiting, if it is empty and unneeded.
  void GiveBack(std::set<std::string> nodes);
  void Note(const Drainer::Outcome& outcome, absl::Time now);

  // Nodes that scale-down would remove, and since when.
  const std::map<std::string, absl::Time>& unneeded() const { return unneeded_; }
  const std::map<std::string, int64_t>& unremovable() const { return unremovable_; }
  bool IsPaused(const std::string& group, absl::Time now) const;

 private:
  // When a search last ran.
  struct Stamp {
    uint64_t epoch = 0;
    absl::Time time = absl::InfinitePast();
  };
  struct Candidate {
    absl::Time since;
    int64_t sweep;  // The last in which it was part of a saving.
  };

  // The nodes that have waited long enough, by what is to be done with them.
  struct Due {
    std::set<std::string> to_remove;
    std::set<std::string>
        only_if_due;  // Those of them that have not waited, and go as part of a roll.
    std::set<std::string> to_consolidate;
    std::set<std::string> to_roll;

    bool operator==(const Due&) const = default;
  };

  void Pause(const std::string& group, absl::Time until);
  void TrustSoftTaints(PlanningSession& session);
  bool IsFree(const ClusterModel& model, NodeId node) const;
  void FollowPolicies(PlanningSession& session);
  void FindUnneeded(PlanningSession& session);
  void SearchForSavings(PlanningSession& session);
  bool HasWaited(PlanningSession& session, const NodeGroup& group, const std::string& node,
                 absl::Time since) const;
  Allowance Remaining(const PlanningSession& session) const;
  Due FindDue(PlanningSession& session, const Allowance& allowance);
  Plan Choose(PlanningSession& session, uint64_t epoch);
  DisruptionScope Slice(const Cursor& cursor) const;

  const GroupRegistry& registry_;
  const LedgerStore& store_;
  const Resizer& resizer_;
  const Replacer& replacer_;
  const Backoffs& backoffs_;
  const ThrashGuard& thrash_guard_;
  const DisruptionGuard& disruption_;
  const LoopOptions& options_;

  std::set<std::string> to_give_back_;
  std::map<std::string, absl::Time> paused_until_;  // By group, or under "" for all.
  std::map<std::string, absl::Time> unneeded_;
  std::set<std::string> empty_;                 // Those of them that have no pod to evict.
  std::map<std::string, int64_t> unremovable_;  // Idle nodes that stay, by Kept::code.
  Stamp surveyed_;
  absl::Time next_release_ = absl::InfiniteFuture();  // When a policy will soon let more nodes go.

  // The search for savings goes round the cluster a slice in each cycle.
  std::map<std::string, Candidate> candidates_;
  Stamp sweep_began_;
  int64_t sweep_ = 0;
  bool single_done_ = true;
  bool multi_done_ = true;
  Cursor sweep_cursor_;

  bool backlog_ = false;  // More nodes are due than may go at once.
  Stamp chosen_;
  Due last_due_;
  Cursor choice_cursor_;
};

}  // namespace plimsoll::autoscaler
