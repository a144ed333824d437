#include "autoscaler/actuation/drainer.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/events.h"
#include "autoscaler/groups/node_state.h"

#include "autoscaler/scheduling/pod_shapes.h"
#include "base/assert.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Phase = Ledger::Removal::Phase;

// For a scheduler to bind a pod that has a place, with its longest back-off.
constexpr absl::Duration kTimeToSchedule = absl::Minutes(1);

constexpr char kDelayDeletionPrefix[] = "delay-deletion.cluster-autoscaler.kubernetes.io/";

bool AsksToDelayDeletion(const kube::Node& node) {
  const auto first = node.meta.annotations.lower_bound(kDelayDeletionPrefix);
  return first != node.meta.annotations.end() && first->first.starts_with(kDelayDeletionPrefix);
}

// A pod that is not among those `checked`, or null. The first call sets them.
const kube::Pod* Newcomer(const std::vector<const kube::Pod*>& pods,
                          std::optional<std::set<std::string>>& checked) {
  const bool first = !checked;
  if (first) checked.emplace();
  for (const kube::Pod* pod : pods) {
    if (GoesWithNode(*pod)) continue;
    if (checked->insert(kube::QualifiedName(pod->meta) + ' ' + pod->meta.uid).second && !first)
      return pod;
  }
  return nullptr;
}

// A provider that gives no states lists a terminating machine like any other. It is outside the
// target, but a unit that is still to be filled hides that.
bool IsTerminating(const GroupRegistry::Group& group, const std::string& node,
                   absl::Duration since_deleted) {
  using State = cloudprovider::Instance::State;
  const auto id = group.instance_of.find(node);
  if (id == group.instance_of.end()) return false;
  const std::vector<cloudprovider::Instance>& instances = group.reading().instances;
  return std::any_of(
      instances.begin(), instances.end(), [&](const cloudprovider::Instance& instance) {
        return instance.id == id->second && (instance.state == State::kDeleting ||
                                             (instance.state == State::kUnspecified &&
                                              (since_deleted < kLongestTermination ||
                                               std::ssize(instances) > group.reading().target)));
      });
}

bool Untaint(Cluster& cluster, const std::string& node, bool uncordon) {
  NodeEdit edit = {.remove_taints = {kube::kDeletionTaint}};
  if (uncordon) edit.unschedulable = false;
  const absl::Status edited = cluster.EditNode(node, edit);
  return edited.ok() || absl::IsNotFound(edited);
}

}  // namespace

Ledger::Removal NewRemoval(const kube::Node& node, const std::string& group,
                           const std::vector<const kube::Pod*>& pods,
                           const EvictionOptions& options, absl::Time now) {
  return {.node = node.meta.name,
          .group = group,
          .since = now,
          .cordoned = options.cordon && !IsCordoned(node),
          .drains = std::any_of(pods.begin(), pods.end(),
                                [](const kube::Pod* pod) { return !GoesWithNode(*pod); })};
}

Drainer::Drainer(Cluster& cluster, const Clock& clock, GroupRegistry& registry, LedgerStore& store,
                 Resizer& resizer, Backoffs& backoffs, ThrashGuard& thrash_guard,
                 DisplacedPods& displaced, DisruptionGuard& disruption, const LoopOptions& options)
    : cluster_(cluster),
      clock_(clock),
      registry_(registry),
      store_(store),
      resizer_(resizer),
      backoffs_(backoffs),
      displaced_(displaced),
      disruption_(disruption),
      options_(options),
      evictor_(cluster, thrash_guard, options.eviction) {}

// Plimsoll records a removal before it taints, so a taint with no record is its predecessor's.
void Drainer::ClearLeftovers(PlanningSession& session) {
  for (const auto& [name, group] : registry_.groups()) {
    if (!group.provider->size_error.ok() || !leftovers_cleared_.insert(name).second) continue;
    for (const std::string& member : group.spec.members) {
      const kube::Node& node = *session.FindNode(member);
      if (!HasTaint(node, kube::kDeletionTaint) || store_.ledger().RemovalOf(member) != nullptr)
        continue;
      if (IsTerminating(group, member, absl::InfiniteDuration())) continue;
      if (Untaint(cluster_, member, options_.eviction.cordon)) {
        cluster_.Record(EventOn("Node", node.meta, "ClusterAutoscalerCleanup",
                                "removed a deletion taint that was left behind"));
      } else {
        leftovers_cleared_.erase(name);
      }
    }
  }
}

void Drainer::Taint(const Removal& removal) {
  NodeEdit edit = {
      .add_taints = {{kube::kDeletionTaint, absl::StrCat(absl::ToUnixSeconds(clock_.Now()))}}};
  if (removal.cordoned) edit.unschedulable = true;
  if (!cluster_.EditNode(removal.node, edit).ok()) return;
  const absl::Time now = clock_.Now();
  std::optional<absl::Time>& tainted = progress_[removal.node].tainted;
  tainted = tainted.value_or(now);
  const absl::Time ready = *tainted + options_.eviction.delay_after_taint;
  if (ready > now) next_step_ = std::min(next_step_, ready);
}

void Drainer::TaintNew() {
  for (const Removal& removal : store_.ledger().removals) {
    if (removal.phase == Phase::kTainting && !progress_.contains(removal.node)) Taint(removal);
  }
}

// The wait lets pods that were bound just before the taint come into view.
bool Drainer::IsReadyToDrain(Removal& removal, const kube::Node& node, absl::Time now) {
  std::optional<absl::Time>& tainted = progress_[removal.node].tainted;
  if (HasTaint(node, kube::kDeletionTaint)) {
    tainted = tainted.value_or(now);
    return now - *tainted >= options_.eviction.delay_after_taint;
  }
  if (now - removal.since > options_.eviction.max_eviction_time + options_.pace.scan_interval) {
    Abandon(removal, node, "it could not be tainted");
  } else {
    Taint(removal);
  }
  return false;
}

// A policy, or a restart with another flag, is how an operator stops what is under way.
void Drainer::StopIfDisabled(PlanningSession& session) {
  for (Removal& removal : store_.ledger().removals) {
    const kube::Node* node = session.FindNode(removal.node);
    if (node == nullptr || removal.replacement != 0 || removal.cleanup ||
        removal.phase > Phase::kEvicting)
      continue;
    if (!options_.plan.scale_down.enabled) {
      Abandon(removal, *node, "--scale-down-enabled is off");
    } else if (const auto hold = session.rules().HoldOn(*node, removal.reason);
               hold && !removal.evicted) {
      Abandon(removal, *node, hold->Describe().message);
    }
  }
}

// Undoing a replacement wastes a node, so it waits longer.
absl::Duration Drainer::TimeoutFor(const Removal& removal) const {
  const absl::Duration most = options_.eviction.max_eviction_time;
  return removal.replacement == 0 ? most : std::max(most, options_.health.max_provision_time);
}

// Returns whether the drain goes on in this cycle.
bool Drainer::Follow(Removal& removal, const DrainVerdict& verdict, PlanningSession& session) {
  using Kind = DrainVerdict::Kind;
  const kube::Node& node = *session.FindNode(removal.node);
  const bool begins = removal.phase == Phase::kTainting;
  if (begins) {
    removal.phase = Phase::kEvicting;
    removal.since = session.now();
  }
  std::optional<absl::Time>& awaiting = progress_[removal.node].awaiting;
  const bool awaits =
      verdict.kind == Kind::kAwaitScheduler || verdict.kind == Kind::kAwaitOtherDrains;
  awaiting = awaits ? awaiting.value_or(session.now()) : std::optional<absl::Time>();
  switch (verdict.kind) {
    case Kind::kGo:
      return true;
    case Kind::kUndo:
      break;
    case Kind::kAwaitRoom:
      if ((!begins || removal.replacement != 0) &&
          session.now() - removal.since <= TimeoutFor(removal))
        return false;
      break;
    case Kind::kAwaitOtherDrains:
      if (session.now() - *awaiting <= TimeoutFor(removal)) return false;
      break;
    case Kind::kAwaitScheduler:
      if (session.now() - *awaiting <= kTimeToSchedule) return false;
      if (!verdict.pod->marked_unschedulable) return true;
      break;
  }
  // A drain that has evicted nothing costs little to try again.
  Abandon(removal, node, verdict.why, begins ? nullptr : verdict.pod);
  return false;
}

PodsByNode Drainer::Review(PlanningSession& session, const std::vector<std::string>& ready) {
  Ledger& ledger = store_.ledger();
  std::vector<std::string> draining = ready;
  for (const Removal& removal : ledger.removals) {
    if (removal.phase == Phase::kEvicting && session.FindNode(removal.node) != nullptr)
      draining.push_back(removal.node);
  }
  PodsByNode nodes = session.PodsOn(draining);
  std::erase_if(nodes, [&](const auto& node) {
    Removal& removal = *ledger.RemovalOf(node.first);
    return removal.phase != Phase::kTainting &&
           !MayEvict(removal, *session.FindNode(node.first), node.second);
  });
  for (const auto& [name, verdict] : ReviewDrains(session, ledger, nodes, displaced_)) {
    Removal& removal = *ledger.RemovalOf(name);
    const bool begins = removal.phase == Phase::kTainting;
    if (removal.phase == Phase::kUndoing || !Follow(removal, verdict, session) ||
        (begins && !MayEvict(removal, *session.FindNode(name), nodes[name])))
      nodes.erase(name);
  }
  // The removals of one step stand or fall together.
  std::set<int64_t> failed;
  for (const Removal& removal : ledger.removals) {
    if (removal.phase == Phase::kUndoing && removal.replacement != 0)
      failed.insert(removal.replacement);
  }
  std::erase_if(nodes, [&](const auto& node) {
    const Removal& removal = *ledger.RemovalOf(node.first);
    return removal.phase != Phase::kEvicting || failed.contains(removal.replacement);
  });
  return nodes;
}

// Returns whether the ledger has changed.
bool Drainer::NoteDisplaced(PlanningSession& session, const PodsByNode& nodes) {
  Ledger& ledger = store_.ledger();
  std::vector<DisplacedPods::Drain> drains;
  for (auto [name, pods] : nodes) {
    std::erase_if(pods, [&](const kube::Pod* pod) {
      return GoesWithNode(*pod) || pod->meta.deleted ||
             pod->spec.priority < options_.plan.expendable_priority_cutoff;
    });
    const Removal* removal = ledger.RemovalOf(name);
    drains.push_back(
        {removal, removal->replacement != 0 && kube::IsRoll(removal->reason), std::move(pods)});
  }
  if (!displaced_.NoteDrains(session.state(), drains)) return false;
  displaced_.Save(ledger);
  return true;
}

bool Drainer::MayEvict(Removal& removal, const kube::Node& node, const Pods& pods) {
  if (removal.phase != Phase::kEvicting) return false;
  if (!HasTaint(node, kube::kDeletionTaint)) {
    Abandon(removal, node, "its deletion taint was taken off");
    return false;
  }
  // One that tolerates the taint would come back after every eviction.
  const kube::Pod* newcomer = Newcomer(pods, progress_[removal.node].checked);
  if (newcomer == nullptr) return true;
  Abandon(removal, node,
          absl::StrCat("pod ", kube::QualifiedName(newcomer->meta),
                       " came to it while it was being drained"),
          newcomer);
  return false;
}

// Returns whether the node can be deleted, after a round of `evictions`.
bool Drainer::IsDrained(Removal& removal, const kube::Node& node, const Pods& pods,
                        Evictions evictions, absl::Time now) {
  const EvictionOptions& options = options_.eviction;
  Progress& progress = progress_[removal.node];
  // Log shippers and the like stay for as long as the pods that they serve.
  if (evictions.empty && !std::exchange(progress.daemons_evicted, true) &&
      evictor_.EvictDaemons(pods, removal.drains)) {
    evictions = {.empty = false, .progress = true, .evicted = true};
  }
  if (evictions.progress) removal.since = now;
  removal.evicted = removal.evicted || evictions.evicted;
  if (!evictions.empty) {
    progress.emptied.reset();
    if (now - removal.since <= TimeoutFor(removal)) return false;
    for (const kube::Pod* pod : evictions.refused) {
      cluster_.Record(EventOn("Pod", pod->meta, "ScaleDownFailed",
                              "could not be evicted, so its node stays", /*warning=*/true));
    }
    // A PodDisruptionBudget that is closed by no doing of this drain's may open at any time.
    const auto culprit = absl::c_find_if(evictions.refused, [&](const kube::Pod* pod) {
      return displaced_.IsShort(WorkloadOf(*pod));
    });
    Abandon(removal, node, "could not evict " + evictions.refusal,
            culprit == evictions.refused.end() ? nullptr : *culprit);
    return false;
  }
  progress.emptied = progress.emptied.value_or(now);
  if (now - *progress.emptied > options_.health.max_provision_time +
                                    options.deletion_delay_timeout +
                                    options.deletion_batch_interval)
    Abandon(removal, node, "it is empty, but its group cannot be shrunk");
  return removal.phase == Phase::kEvicting &&
         (!AsksToDelayDeletion(node) || now - *progress.emptied >= options.deletion_delay_timeout);
}

// Adds those of the nodes that can be deleted to `empty`.
void Drainer::Drain(PlanningSession& session, PodsByNode nodes, EvictionOrder eviction_order,
                    NodesByGroup& empty) {
  Ledger& ledger = store_.ledger();
  for (const auto& [name, pods] : nodes)
    Assert(ledger.RemovalOf(name)->phase >= Phase::kEvicting,
           "a node is checked before its pods are evicted");
  for (auto& [name, evictions] : evictor_.EvictWorkloads(nodes, eviction_order, session.now())) {
    Removal& removal = *ledger.RemovalOf(name);
    const kube::Node* node = session.FindNode(name);
    if (IsDrained(removal, *node, nodes[name], std::move(evictions), session.now()))
      empty[removal.group].push_back(node);
  }
}

void Drainer::Delete(PlanningSession& session, const NodesByGroup& empty) {
  for (const auto& [group, nodes] : empty) {
    if (!resizer_.CanDelete(group)) continue;
    const NodeGroup& spec = registry_.Find(group)->spec;
    if (spec.zero_or_max && nodes.size() < spec.members.size()) continue;
    absl::Time first = session.now();
    for (const kube::Node* node : nodes)
      first = std::min(first, *progress_[node->meta.name].emptied);
    if (session.now() - first < options_.eviction.deletion_batch_interval) continue;
    std::vector<const kube::Node*> batch = nodes;
    if (!spec.zero_or_max) batch.resize(std::min(batch.size(), Resizer::kMostNodesToDelete));
    resizer_.DeleteNodes(group, batch);
    for (const kube::Node* node : batch) {
      if (store_.ledger().RemovalOf(node->meta.name)->phase == Phase::kEvicting) continue;
      cluster_.Record(Logged(EventOn("Node", node->meta, "ScaleDown",
                                     "asked the cloud to delete it from group " + group)));
    }
  }
}

void Drainer::Abandon(Removal& removal, const kube::Node& node, const std::string& why,
                      const kube::Pod* culprit) {
  removal.phase = Phase::kUndoing;
  disruption_.NoteUndoneDrain(removal.node, culprit, why, clock_.Now());
  cluster_.Record(EventOn("Node", node.meta, "ScaleDownFailed", why, /*warning=*/true));
  cluster_.Record({.reason = "ScaleDownFailed",
                   .message = absl::StrCat("keeping node ", removal.node, ": ", why),
                   .warning = true});
  const GroupRegistry::Group* group = registry_.Find(removal.group);
  if (group == nullptr || !group->spec.zero_or_max) return;
  for (Removal& other : store_.ledger().removals) {
    if (other.group == removal.group && other.phase <= Phase::kEvicting)
      other.phase = Phase::kUndoing;
  }
}

// A lifecycle hook may hold a deleted machine for hours, and it must take no pods meanwhile. Only
// one that the cloud means to keep is put back to use.
void Drainer::WatchDeleted(Removal& removal, const kube::Node& node, absl::Time now) {
  const GroupRegistry::Group* group = registry_.Find(removal.group);
  std::optional<absl::Time>& terminating = progress_[removal.node].terminating;
  if (!terminating ||
      (group != nullptr && (!group->reading().has_instances ||
                            IsTerminating(*group, removal.node, now - removal.since))))
    terminating = now;
  const absl::Duration timeout = registry_.OptionsOf(removal.group).max_provision_time;
  if (now - removal.since <= timeout) return;
  if (now - *terminating <= timeout) {
    // A replacement that launched first needs nothing more of it.
    for (const Ledger::ReplacementRecord& replacement : store_.ledger().replacements) {
      if (replacement.id == removal.replacement &&
          replacement.order == Replacement::Order::kLaunchFirst)
        removal.replacement = 0;
    }
    return;
  }
  if (group != nullptr && group->instance_of.contains(removal.node))
    registry_.NoteDelete(removal.group, group->instance_of.at(removal.node), std::nullopt);
  registry_.FailShrinking(removal.group, "a deleted node is still there");
  Abandon(removal, node, "it is still there long after it was deleted");
}

// Returns whether the removal's entry can go.
bool Drainer::Finish(Removal& removal, PlanningSession& session, Outcome& outcome) {
  const kube::Node* node = session.FindNode(removal.node);
  if (removal.phase == Phase::kDeleted && removal.since >= deletes_counted_until_)
    outcome.deleted.insert(removal.group);
  if (node == nullptr) return removal.phase != Phase::kDeleting;
  const bool dead = registry_.dead_nodes().contains(removal.node);
  if (removal.phase != Phase::kDeleted) {
    // Its instance may only have been missing from one list.
    if (dead && removal.phase != Phase::kDeleting) removal.phase = Phase::kUndoing;
    return false;
  }
  if (!dead) WatchDeleted(removal, *node, session.now());
  // With the taint it would be planned as gone, though the scheduler counts its zone while it
  // stays.
  return dead && Untaint(cluster_, removal.node, /*uncordon=*/false);
}

void Drainer::Undo(PlanningSession& session, Outcome& outcome) {
  bool any = false;
  for (const Removal& removal : store_.ledger().removals) {
    if (removal.phase != Phase::kUndoing) continue;
    any = true;
    for (Ledger::ReplacementRecord& replacement : store_.ledger().replacements) {
      if (replacement.id == removal.replacement)
        replacement.phase = Ledger::ReplacementRecord::Phase::kFailed;
    }
  }
  // After a crash, a node that takes pods again must not be found still on its way out.
  if (!any || !store_.Flush().ok()) return;
  std::erase_if(store_.ledger().removals, [&](const Removal& removal) {
    if (removal.phase != Phase::kUndoing || !Untaint(cluster_, removal.node, removal.cordoned))
      return false;
    outcome.undone = true;
    // A policy's hold is no failure, and the node may go as soon as it ends.
    const kube::Node* node = session.FindNode(removal.node);
    if (node != nullptr && !removal.evicted && session.rules().HoldOn(*node, removal.reason))
      return true;
    backoffs_.nodes.Fail(removal.node, "", session.now());
    outcome.failed.insert(removal.group);
    return true;
  });
}

Drainer::Outcome Drainer::Advance(PlanningSession& session) {
  next_step_ = absl::InfiniteFuture();
  ClearLeftovers(session);
  StopIfDisabled(session);
  std::vector<std::string> ready;
  for (Removal& removal : store_.ledger().removals) {
    const kube::Node* node = session.FindNode(removal.node);
    if (node != nullptr && removal.phase == Phase::kTainting &&
        IsReadyToDrain(removal, *node, session.now()))
      ready.push_back(removal.node);
  }
  PodsByNode removed = Review(session, ready);
  // After a crash, the pods that were evicted must still be known.
  if (NoteDisplaced(session, removed) && !store_.Flush().ok()) removed.clear();
  // The write that failed may have been the one that was to undo a step.
  if (!store_.in_step()) removed.clear();

  // Node by node, the small pods of one replacement would take the room for the next one's large.
  PodsByNode replaced;
  for (const Removal& removal : store_.ledger().removals) {
    if (removal.replacement != 0) replaced.insert(removed.extract(removal.node));
  }
  NodesByGroup empty;
  Drain(session, std::move(replaced), EvictionOrder::kLargestFirst, empty);
  for (const auto& node : removed) Drain(session, {node}, EvictionOrder::kSmallestFirst, empty);
  Delete(session, empty);

  Outcome outcome;
  std::set<std::string> finished;
  for (Removal& removal : store_.ledger().removals) {
    if (Finish(removal, session, outcome)) finished.insert(removal.node);
  }
  deletes_counted_until_ = clock_.Now() + absl::Nanoseconds(1);
  std::erase_if(store_.ledger().removals,
                [&](const Removal& removal) { return finished.contains(removal.node); });
  Undo(session, outcome);
  std::erase_if(progress_, [&](const auto& entry) {
    return store_.ledger().RemovalOf(entry.first) == nullptr;
  });
  return outcome;
}

}  // namespace plimsoll::autoscaler
