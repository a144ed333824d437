#include "autoscaler/control/drainer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/control/events.h"
#include "autoscaler/control/taints.h"
#include "autoscaler/scaledown/recheck.h"
#include "autoscaler/scheduling/pod_sorting.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Phase = Ledger::Removal::Phase;

constexpr char kDelayDeletionPrefix[] = "delay-deletion.cluster-autoscaler.kubernetes.io/";

bool AsksToDelayDeletion(const kube::Node& node) {
  const auto first = node.meta.annotations.lower_bound(kDelayDeletionPrefix);
  return first != node.meta.annotations.end() && first->first.starts_with(kDelayDeletionPrefix);
}

// The name of a pod that is not among those `checked`, or empty. The first call sets them.
std::string Newcomer(const std::vector<const kube::Pod*>& pods,
                     std::optional<std::set<std::string>>& checked) {
  const bool first = !checked;
  if (first) checked.emplace();
  for (const kube::Pod* pod : pods) {
    if (GoesWithNode(*pod)) continue;
    std::string name = kube::QualifiedName(pod->meta);
    if (checked->insert(name + ' ' + pod->meta.uid).second && !first) return name;
  }
  return "";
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
          .cordoned = options.cordon && !node.unschedulable,
          .drains = std::any_of(pods.begin(), pods.end(),
                                [](const kube::Pod* pod) { return !GoesWithNode(*pod); })};
}

Drainer::Drainer(Cluster& cluster, const cloudprovider::Clock& clock, GroupRegistry& registry,
                 LedgerStore& store, Resizer& resizer, Backoff<>& undone, Guards& guards,
                 const LoopOptions& options)
    : cluster_(cluster),
      clock_(clock),
      registry_(registry),
      store_(store),
      resizer_(resizer),
      undone_(undone),
      options_(options),
      evictor_(cluster, guards, options.eviction) {}

// Plimsoll records a removal before it taints, so a taint with no record is its predecessor's.
void Drainer::ClearLeftovers(Turn& turn) {
  for (const auto& [name, group] : registry_.groups()) {
    if (!group.provider->size_error.ok() || !leftovers_cleared_.insert(name).second) continue;
    for (const std::string& member : group.spec.members) {
      const kube::Node& node = *turn.FindNode(member);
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

void Drainer::Recheck(Turn& turn, const std::vector<Removal*>& ready) {
  if (ready.empty()) return;
  const Scene& scene = turn.scene();
  std::vector<NodeId> draining;
  for (const Removal& removal : store_.ledger().removals) {
    const NodeId node = scene.snapshot->FindNode(removal.node);
    if (removal.phase == Phase::kEvicting && node != kNone) draining.push_back(node);
  }
  // The removals of one step stand or fall together. Returns whether they stand.
  const auto check = [&](const std::vector<Removal*>& step, const std::vector<NodeId>& nodes,
                         Lineup lineup) {
    const std::optional<Kept> kept =
        autoscaler::Recheck(scene, nodes, !step.front()->forced, draining, lineup);
    for (Removal* removal : step) {
      if (kept) {
        Abandon(*removal, *turn.FindNode(removal->node), kept->message);
      } else {
        removal->phase = Phase::kEvicting;
        removal->since = turn.now();
      }
    }
    return !kept;
  };
  std::map<int64_t, std::vector<Removal*>> replacements;
  for (Removal* removal : ready) {
    if (removal->replacement != 0) replacements[removal->replacement].push_back(removal);
  }
  std::vector<NodeId> replaced;
  for (const auto& [id, step] : replacements) {
    std::vector<NodeId> nodes;
    for (const Removal* removal : step) nodes.push_back(scene.snapshot->FindNode(removal->node));
    // A forced step's pods need no places, so no other step may fail for want of them.
    std::vector<NodeId>& passed = step.front()->forced ? draining : replaced;
    std::vector<NodeId> line = nodes;
    line.insert(line.end(), replaced.begin(), replaced.end());
    if (check(step, line, Lineup::kLargestFirst))
      passed.insert(passed.begin(), nodes.begin(), nodes.end());
  }
  draining.insert(draining.end(), replaced.begin(), replaced.end());
  for (Removal* removal : ready) {
    const NodeId node = scene.snapshot->FindNode(removal->node);
    if (removal->replacement == 0 && check({removal}, {node}, Lineup::kSmallestFirst))
      draining.push_back(node);
  }
}

bool Drainer::MayEvict(Removal& removal, const kube::Node& node, const Pods& pods) {
  if (removal.phase != Phase::kEvicting) return false;
  if (!HasTaint(node, kube::kDeletionTaint)) {
    Abandon(removal, node, "its deletion taint was taken off");
    return false;
  }
  // One that tolerates the taint would come back after every eviction.
  const std::string newcomer = Newcomer(pods, progress_[removal.node].checked);
  if (newcomer.empty()) return true;
  Abandon(removal, node, absl::StrCat("pod ", newcomer, " came to it while it was being drained"));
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
    evictions = {.empty = false, .progress = true};
  }
  if (evictions.progress) removal.since = now;
  // Undoing a replacement wastes a node, so it waits longer for a budget.
  const absl::Duration patience =
      removal.replacement == 0
          ? options.max_eviction_time
          : std::max(options.max_eviction_time, options_.health.max_provision_time);
  if (!evictions.empty) {
    progress.emptied.reset();
    if (now - removal.since <= patience) return false;
    for (const kube::Pod* pod : evictions.refused) {
      cluster_.Record(EventOn("Pod", pod->meta, "ScaleDownFailed",
                              "could not be evicted, so its node stays", /*warning=*/true));
    }
    Abandon(removal, node, "could not evict " + evictions.refusal);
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
void Drainer::Drain(Turn& turn, PodsByNode nodes, Lineup lineup, NodesByGroup& empty) {
  Ledger& ledger = store_.ledger();
  std::erase_if(nodes, [&](const auto& node) {
    return !MayEvict(*ledger.RemovalOf(node.first), *turn.FindNode(node.first), node.second);
  });
  for (auto& [name, evictions] : evictor_.EvictWorkloads(nodes, lineup, turn.now())) {
    Removal& removal = *ledger.RemovalOf(name);
    const kube::Node* node = turn.FindNode(name);
    if (IsDrained(removal, *node, nodes[name], std::move(evictions), turn.now()))
      empty[removal.group].push_back(node);
  }
}

void Drainer::Delete(Turn& turn, const NodesByGroup& empty) {
  for (const auto& [group, nodes] : empty) {
    if (!resizer_.CanShrink(group)) continue;
    const NodeGroup& spec = registry_.Find(group)->spec;
    if (spec.zero_or_max && nodes.size() < spec.members.size()) continue;
    absl::Time first = turn.now();
    for (const kube::Node* node : nodes)
      first = std::min(first, *progress_[node->meta.name].emptied);
    if (turn.now() - first < options_.eviction.deletion_batch_interval) continue;
    std::vector<const kube::Node*> batch = nodes;
    if (!spec.zero_or_max) batch.resize(std::min(batch.size(), Resizer::kMostNodesToDelete));
    resizer_.DeleteNodes(group, batch);
  }
}

void Drainer::Abandon(Removal& removal, const kube::Node& node, const std::string& why) {
  removal.phase = Phase::kUndoing;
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
  const absl::Duration patience = registry_.OptionsOf(removal.group).max_provision_time;
  if (now - removal.since <= patience) return;
  if (now - *terminating <= patience) {
    // A replacement that launched first needs nothing more of it.
    for (const Ledger::Swap& swap : store_.ledger().replacements) {
      if (swap.id == removal.replacement && swap.order == Replacement::Order::kLaunchFirst)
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
bool Drainer::Finish(Removal& removal, Turn& turn, Outcome& outcome) {
  const kube::Node* node = turn.FindNode(removal.node);
  if (removal.phase == Phase::kDeleted && removal.since >= deletes_counted_until_)
    outcome.deleted.insert(removal.group);
  if (node == nullptr) return removal.phase != Phase::kDeleting;
  const bool dead = registry_.dead_nodes().contains(removal.node);
  if (removal.phase != Phase::kDeleted) {
    // Its instance may only have been missing from one list.
    if (dead && removal.phase != Phase::kDeleting) removal.phase = Phase::kUndoing;
    return false;
  }
  if (!dead) WatchDeleted(removal, *node, turn.now());
  // With the taint it would be planned as gone, though the scheduler counts its zone while it
  // stays.
  return dead && Untaint(cluster_, removal.node, /*uncordon=*/false);
}

void Drainer::Undo(Turn& turn, Outcome& outcome) {
  bool any = false;
  for (const Removal& removal : store_.ledger().removals) {
    if (removal.phase != Phase::kUndoing) continue;
    any = true;
    for (Ledger::Swap& swap : store_.ledger().replacements) {
      if (swap.id == removal.replacement) swap.phase = Ledger::Swap::Phase::kFailed;
    }
  }
  // After a crash, a node that takes pods again must not be found still on its way out.
  if (!any || !store_.Flush().ok()) return;
  std::erase_if(store_.ledger().removals, [&](const Removal& removal) {
    if (removal.phase != Phase::kUndoing || !Untaint(cluster_, removal.node, removal.cordoned))
      return false;
    undone_.Fail(removal.node, "", turn.now());
    outcome.failed.insert(removal.group);
    return true;
  });
}

Drainer::Outcome Drainer::Advance(Turn& turn) {
  next_step_ = absl::InfiniteFuture();
  ClearLeftovers(turn);
  std::vector<Removal*> ready;
  for (Removal& removal : store_.ledger().removals) {
    const kube::Node* node = turn.FindNode(removal.node);
    if (node != nullptr && removal.phase == Phase::kTainting &&
        IsReadyToDrain(removal, *node, turn.now())) {
      ready.push_back(&removal);
    }
  }
  Recheck(turn, ready);

  std::vector<std::string> evicting;
  for (const Removal& removal : store_.ledger().removals) {
    if (removal.phase == Phase::kEvicting && turn.FindNode(removal.node) != nullptr)
      evicting.push_back(removal.node);
  }
  // Node by node, the small pods of one replacement would take the room for the next one's large.
  PodsByNode removed = turn.PodsOn(evicting);
  PodsByNode replaced;
  for (const std::string& node : evicting) {
    if (store_.ledger().RemovalOf(node)->replacement != 0) replaced.insert(removed.extract(node));
  }
  NodesByGroup empty;
  Drain(turn, std::move(replaced), Lineup::kLargestFirst, empty);
  for (const auto& node : removed) Drain(turn, {node}, Lineup::kSmallestFirst, empty);
  Delete(turn, empty);

  Outcome outcome;
  std::set<std::string> finished;
  for (Removal& removal : store_.ledger().removals) {
    if (Finish(removal, turn, outcome)) finished.insert(removal.node);
  }
  deletes_counted_until_ = clock_.Now() + absl::Nanoseconds(1);
  std::erase_if(store_.ledger().removals,
                [&](const Removal& removal) { return finished.contains(removal.node); });
  Undo(turn, outcome);
  std::erase_if(progress_, [&](const auto& entry) {
    return store_.ledger().RemovalOf(entry.first) == nullptr;
  });
  return outcome;
}

}  // namespace plimsoll::autoscaler
