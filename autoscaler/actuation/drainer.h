#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/disruption_guard.h"
#include "autoscaler/actuation/drain_review.h"
#include "autoscaler/actuation/evictor.h"
#include "autoscaler/actuation/ledger_store.h"
#include "autoscaler/actuation/resizer.h"
#include "autoscaler/planner/planning_session.h"

#include "base/clock.h"

namespace plimsoll::autoscaler {

// A ledger entry that starts a node on its way out. `pods` are those on it.
Ledger::Removal NewRemoval(const kube::Node& node, const std::string& group,
                           const std::vector<const kube::Pod*>& pods,
                           const EvictionOptions& options, absl::Time now);

// Takes each of the ledger's removals a step further in every cycle: taint and cordon, check and
// evict round by round, delete. One that fails is undone.
class Drainer {
 public:
  // The groups in which a removal ended this cycle.
  struct Outcome {
    std::set<std::string> deleted;
    std::set<std::string> failed;
    bool undone = false;  // A node was put back to use, if only because a policy holds it.
  };

  Drainer(Cluster& cluster, const Clock& clock, GroupRegistry& registry, LedgerStore& store,
          Resizer& resizer, Backoffs& backoffs, ThrashGuard& thrash_guard, DisplacedPods& displaced,
          DisruptionGuard& disruption, const LoopOptions& options);

  Outcome Advance(PlanningSession& session);
  // Taints the nodes of removals that were recorded since, without waiting for the next cycle.
  void TaintNew();

  // When a wait that is shorter than a cycle will end.
  absl::Time next_step() const { return next_step_; }

 private:
  using Removal = Ledger::Removal;
  using Pods = std::vector<const kube::Pod*>;
  using NodesByGroup = std::map<std::string, std::vector<const kube::Node*>>;

  // What is not worth storing, since after a restart it can start again.
  struct Progress {
    std::optional<absl::Time> tainted;
    std::optional<absl::Time> emptied;
    std::optional<std::set<std::string>> checked;  // The pods that it had when evicting began.
    std::optional<absl::Time> awaiting;            // Since when its evicted pods have been pending.
    bool daemons_evicted = false;
    std::optional<absl::Time> terminating;  // When its machine last may have been.
  };

  void ClearLeftovers(PlanningSession& session);
  void Taint(const Removal& removal);
  bool IsReadyToDrain(Removal& removal, const kube::Node& node, absl::Time now);
  void StopIfDisabled(PlanningSession& session);
  // Moves the `ready` removals on, or abandons any. Returns the nodes that may be drained now.
  PodsByNode Review(PlanningSession& session, const std::vector<std::string>& ready);
  bool Follow(Removal& removal, const DrainVerdict& verdict, PlanningSession& session);
  bool NoteDisplaced(PlanningSession& session, const PodsByNode& nodes);
  absl::Duration TimeoutFor(const Removal& removal) const;
  bool MayEvict(Removal& removal, const kube::Node& node, const Pods& pods);
  bool IsDrained(Removal& removal, const kube::Node& node, const Pods& pods, Evictions evictions,
                 absl::Time now);
  void Drain(PlanningSession& session, PodsByNode nodes, EvictionOrder eviction_order,
             NodesByGroup& empty);
  void Delete(PlanningSession& session, const NodesByGroup& empty);
  void Abandon(Removal& removal, const kube::Node& node, const std::string& why,
               const kube::Pod* culprit = nullptr);
  void WatchDeleted(Removal& removal, const kube::Node& node, absl::Time now);
  bool Finish(Removal& removal, PlanningSession& session, Outcome& outcome);
  void Undo(PlanningSession& session, Outcome& outcome);

  Cluster& cluster_;
  const Clock& clock_;
  GroupRegistry& registry_;
  LedgerStore& store_;
  Resizer& resizer_;
  Backoffs& backoffs_;
  DisplacedPods& displaced_;
  DisruptionGuard& disruption_;
  const LoopOptions& options_;
  Evictor evictor_;
  std::map<std::string, Progress> progress_;  // By node.
  std::set<std::string> leftovers_cleared_;   // The groups in which they have been.
  absl::Time deletes_counted_until_ = absl::InfinitePast();
  absl::Time next_step_ = absl::InfiniteFuture();
};

}  // namespace plimsoll::autoscaler
