#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/ledger_store.h"
#include "autoscaler/actuation/resizer.h"
#include "autoscaler/control/disruption_guard.h"
#include "autoscaler/control/drain_review.h"
#include "autoscaler/control/evictor.h"
#include "autoscaler/control/turn.h"

#include "cloudprovider/clock.h"

namespace plimsoll::autoscaler {

// A ledger entry that starts a node on its way out. `pods` are those on it.
Ledger::Removal NewRemoval(const kube::Node& node, const std::string& group,
                           const std::vector<const kube::Pod*>& pods,
                           const EvictionOptions& options, absl::Time now);

// Takes each of the ledger's removals a step further in every turn: taint and cordon, check and
// evict round by round, delete. One that fails is undone.
class Drainer {
 public:
  // The groups in which a removal ended this turn.
  struct Outcome {
    std::set<std::string> deleted;
    std::set<std::string> failed;
  };

  Drainer(Cluster& cluster, const cloudprovider::Clock& clock, GroupRegistry& registry,
          LedgerStore& store, Resizer& resizer, Backoffs& backoffs, Guards& guards,
          DisplacedPods& displaced, DisruptionGuard& disruption, const LoopOptions& options);

  Outcome Advance(Turn& turn);
  // Taints the nodes of removals that were recorded since, without waiting for the next turn.
  void TaintNew();

  // When a wait that is shorter than a turn will end.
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

  void ClearLeftovers(Turn& turn);
  void Taint(const Removal& removal);
  bool IsReadyToDrain(Removal& removal, const kube::Node& node, absl::Time now);
  void StopIfDisabled(Turn& turn);
  // Moves the `ready` removals on, or abandons any. Returns the nodes that may be drained now.
  PodsByNode Review(Turn& turn, const std::vector<std::string>& ready);
  bool Follow(Removal& removal, const DrainVerdict& verdict, Turn& turn);
  bool NoteDisplaced(Turn& turn, const PodsByNode& nodes);
  absl::Duration PatienceFor(const Removal& removal) const;
  bool MayEvict(Removal& removal, const kube::Node& node, const Pods& pods);
  bool IsDrained(Removal& removal, const kube::Node& node, const Pods& pods, Evictions evictions,
                 absl::Time now);
  void Drain(Turn& turn, PodsByNode nodes, Lineup lineup, NodesByGroup& empty);
  void Delete(Turn& turn, const NodesByGroup& empty);
  void Abandon(Removal& removal, const kube::Node& node, const std::string& why,
               const kube::Pod* culprit = nullptr);
  void WatchDeleted(Removal& removal, const kube::Node& node, absl::Time now);
  bool Finish(Removal& removal, Turn& turn, Outcome& outcome);
  void Undo(Turn& turn, Outcome& outcome);

  Cluster& cluster_;
  const cloudprovider::Clock& clock_;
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
