#include "autoscaler/actuation/replacer.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/actuation/drain_review.h"
#include "autoscaler/actuation/drainer.h"
#include "autoscaler/actuation/policy_ledger.h"
#include "autoscaler/actuation/room_reservation.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "base/assert.h"

namespace plimsoll::autoscaler {
namespace {

using ReplacementRecord = Ledger::ReplacementRecord;
using Order = Replacement::Order;

ReplacementRecord& RecordWithId(Ledger& ledger, int64_t id) {
  const auto found =
      absl::c_find_if(ledger.replacements, [&](const auto& one) { return one.id == id; });
  Assert(found != ledger.replacements.end(), "a replacement that is under way is in the ledger");
  return *found;
}

int32_t Missing(const ReplacementRecord::Addition& add) {
  return add.delta - static_cast<int32_t>(add.nodes.size());
}

bool AwaitsNodes(const ReplacementRecord& replacement) {
  return absl::c_any_of(replacement.add,
                        [](const ReplacementRecord::Addition& add) { return Missing(add) > 0; });
}

bool HasRequested(const ReplacementRecord& replacement) {
  return absl::c_any_of(replacement.add,
                        [](const ReplacementRecord::Addition& add) { return add.requested; });
}

bool HasEvicted(const Ledger& ledger, const ReplacementRecord& replacement) {
  return absl::c_any_of(ledger.removals, [&](const Ledger::Removal& removal) {
    return removal.replacement == replacement.id && removal.evicted;
  });
}

// The limit that would refuse the launch after the drain, as when a price has risen since the
// step was planned. Empty if none would.
std::string LaunchRefusal(const ClusterModel& model, const ReplacementRecord& replacement) {
  Disruption step = {.remove = IdsOf(model, replacement.remove),
                     .order = replacement.order,
                     .reason = replacement.reason};
  for (const ReplacementRecord::Addition& add : replacement.add) {
    const GroupId group = model.FindGroup(add.group);
    if (group == kNone || model.groups[group].kind == kNone) return "";
    step.add.insert(step.add.end(), add.delta, group);
  }
  Draft draft(*model.snapshot);
  const Limits limits(model, std::ssize(step.add), draft);
  const std::optional<Breach> breach = limits.Check(draft, step);
  return breach && breach->side != Breach::Side::kMinimum ? limits.Describe(*breach).message : "";
}

std::vector<std::string> NewNodes(const ReplacementRecord& replacement) {
  std::vector<std::string> new_nodes;
  for (const ReplacementRecord::Addition& add : replacement.add)
    new_nodes.insert(new_nodes.end(), add.nodes.begin(), add.nodes.end());
  return new_nodes;
}

void Erase(Ledger& ledger, int64_t id) {
  for (std::string& node : NewNodes(RecordWithId(ledger, id)))
    ledger.used_nodes.push_back(std::move(node));
  std::erase_if(ledger.replacements,
                [&](const ReplacementRecord& replacement) { return replacement.id == id; });
}

void ForgetUsedNodes(PlanningSession& session, Ledger& ledger) {
  std::erase_if(ledger.used_nodes, [&](const std::string& name) {
    const kube::Node* node = session.FindNode(name);
    return node == nullptr ||
           absl::c_none_of(ledger.replacements, [&](const ReplacementRecord& replacement) {
             return absl::c_any_of(replacement.add, [&](const ReplacementRecord::Addition& add) {
               return add.requested && Missing(add) > 0 && CameFor(*node, replacement, add);
             });
           });
  });
}

absl::Time NewestMember(const GroupRegistry::Group& group) {
  const auto newest = absl::c_max_element(group.members_created);
  return newest == group.members_created.end() ? absl::UnixEpoch() : *newest;
}

}  // namespace

Replacer::Replacer(Cluster& cluster, GroupRegistry& registry, LedgerStore& store,
                   const Resizer& resizer, Backoffs& backoffs, const DisplacedPods& displaced,
                   DisruptionGuard& disruption, const LoopOptions& options)
    : cluster_(cluster),
      registry_(registry),
      store_(store),
      resizer_(resizer),
      backoffs_(backoffs),
      displaced_(displaced),
      disruption_(disruption),
      options_(options) {}

bool Replacer::AddWants(absl::Time now, Wants& wants) const {
  bool any_waits = false;
  for (const ReplacementRecord& replacement : store_.ledger().replacements) {
    for (const ReplacementRecord::Addition& add : replacement.add) {
      if (replacement.phase != ReplacementRecord::Phase::kLaunching || add.requested) continue;
      // Creation times are whole seconds, and its nodes must be told from those before them.
      const GroupRegistry::Group* group = registry_.Find(add.group);
      if (group != nullptr &&
          absl::ToUnixSeconds(NewestMember(*group)) == absl::ToUnixSeconds(now)) {
        any_waits = true;
        continue;
      }
      Want& want = wants[{add.group, replacement.reason}];
      want.delta += add.delta;
      absl::StrAppend(&want.why, want.why.empty() ? "" : ", and ", "to replace ",
                      absl::StrJoin(replacement.remove, ", "));
    }
  }
  return any_waits;
}

void Replacer::MarkRequested(const GroupRegistry::Group& group, kube::ScaleReason reason,
                             int32_t nodes, absl::Time now, Ledger& ledger) {
  for (ReplacementRecord& replacement : ledger.replacements) {
    if (replacement.phase != ReplacementRecord::Phase::kLaunching || replacement.reason != reason)
      continue;
    for (size_t i = 0; i < replacement.add.size() && nodes > 0; ++i) {
      if (replacement.add[i].requested || replacement.add[i].group != group.spec.name) continue;
      if (!HasRequested(replacement) && replacement.order == Order::kTerminateFirst)
        replacement.since = now;
      if (const int32_t rest = replacement.add[i].delta - nodes; rest > 0) {
        replacement.add[i].delta = nodes;
        replacement.add.push_back({group.spec.name, rest});
      }
      replacement.add[i].requested = true;
      replacement.add[i].newest_node = NewestMember(group);
      nodes -= replacement.add[i].delta;
    }
    if (absl::c_all_of(replacement.add,
                       [](const ReplacementRecord::Addition& add) { return add.requested; }))
      replacement.phase = ReplacementRecord::Phase::kBooting;
  }
}

std::vector<InFlight::Step> Replacer::Steps(const PlanningSession& session) const {
  std::vector<InFlight::Step> steps(1);
  for (const Ledger::Removal& removal : store_.ledger().removals)
    steps[0].remove.push_back(removal.node);
  // A dead node's pods need places. Once they have gone it is planned as what it is, since the
  // scheduler counts its zone for as long as the object stays.
  const std::set<std::string>& dead = registry_.dead_nodes();
  for (const auto& [node, pods] : session.PodsOn({dead.begin(), dead.end()})) {
    if (absl::c_any_of(
            pods, [](const kube::Pod* pod) { return !pod->meta.deleted && !GoesWithNode(*pod); }))
      steps[0].remove.push_back(node);
  }
  for (const ReplacementRecord& replacement : store_.ledger().replacements) {
    InFlight::Step step = {.remove = replacement.remove, .order = replacement.order};
    // Its pods stay where they are, or more such nodes would be bought for them.
    if (waits_.contains(replacement.id) && waits_.at(replacement.id).unusable) step.remove.clear();
    // Likewise if its launch is failing, or other nodes would be bought for them.
    const auto is_failing = [&](const ReplacementRecord::Addition& add) {
      return Missing(add) > 0 && registry_.GrowthBackoff(add.group) != nullptr;
    };
    if (replacement.order == Order::kLaunchFirst && absl::c_any_of(replacement.add, is_failing))
      step.remove.clear();
    for (const ReplacementRecord::Addition& add : replacement.add)
      (add.requested ? step.launched : step.held)
          .push_back({add.group, add.delta, replacement.reason});
    steps.push_back(std::move(step));
  }
  return steps;
}

bool Replacer::Protects(const kube::Node& node, const std::string& group) const {
  for (const ReplacementRecord& replacement : store_.ledger().replacements) {
    if (absl::c_linear_search(replacement.remove, node.meta.name)) return true;
    for (const ReplacementRecord::Addition& add : replacement.add) {
      if (add.group != group || !add.requested) continue;
      if (absl::c_linear_search(add.nodes, node.meta.name) ||
          (Missing(add) > 0 && CameFor(node, replacement, add)))
        return true;
    }
  }
  return false;
}

bool Replacer::HasStoppedRolling(const std::string& group) const {
  return store_.ledger().stopped_rolls.contains(group);
}

bool Replacer::HasUnusableNode(const std::string& group) const {
  return absl::c_any_of(store_.ledger().replacements, [&](const ReplacementRecord& replacement) {
    return waits_.contains(replacement.id) && waits_.at(replacement.id).unusable &&
           absl::c_any_of(replacement.add, [&](const ReplacementRecord::Addition& add) {
             return add.group == group;
           });
  });
}

// A group's new nodes are alike, so any that came after the request will do.
void Replacer::Claim(PlanningSession& session, ReplacementRecord& replacement,
                     std::set<std::string>& taken) {
  for (ReplacementRecord::Addition& add : replacement.add) {
    const NodeGroup* group = session.FindGroup(add.group);
    std::erase_if(add.nodes,
                  [&](const std::string& node) { return session.FindNode(node) == nullptr; });
    if (!add.requested || group == nullptr || Missing(add) == 0) continue;
    // One that is due itself may be of an earlier purchase, so it is the last choice.
    const auto is_due = [&](const std::string& name) {
      return StillMatches(session, *session.FindNode(name), replacement) != nullptr;
    };
    std::vector<std::string> members = group->members;
    const auto due = std::stable_partition(members.begin(), members.end(), std::not_fn(is_due));
    const NodeCounts& counts = registry_.Find(add.group)->counts;
    if (counts.upcoming + counts.starting > 0) members.erase(due, members.end());
    for (const std::string& name : members) {
      const kube::Node& node = *session.FindNode(name);
      if (Missing(add) == 0 || taken.contains(name) || !CameFor(node, replacement, add) ||
          StateOf(node, group, session.state(), session.options()) != NodeState::kReady) {
        continue;
      }
      add.nodes.push_back(name);
      taken.insert(name);
      if (!is_due(name)) continue;
      const kube::Selector& selector = *StillMatches(session, node, replacement);
      store_.ledger().stopped_rolls[add.group] = kube::ToString(selector);
      cluster_.Record(
          {.reason = "RollStopped",
           .message = absl::StrCat(
               "the roll of group ", add.group, " has stopped: its new node ", name,
               " still matches ",
               options_.plan.replace.roll == selector ? "--roll-nodes" : "replace.matching"),
           .warning = true});
    }
  }
}

std::string Replacer::Obstacle(PlanningSession& session,
                               const ReplacementRecord& replacement) const {
  for (const ReplacementRecord::Addition& add : replacement.add) {
    const GroupRegistry::Group* group = registry_.Find(add.group);
    if (group == nullptr) return absl::StrCat("group ", add.group, " is gone");
    // The room that draining first was to make comes only when the old machines are gone.
    const absl::Duration timeout =
        replacement.order == Order::kTerminateFirst && !HasRequested(replacement)
            ? kLongestTermination
            : group->options.max_provision_time + options_.plan.max_node_startup_time;
    if (Missing(add) > 0 && session.now() - replacement.since > timeout) {
      return add.requested ? "its new nodes were not ready in time"
                           : "a limit or a back-off has kept its new nodes from being launched";
    }
    const NodeCounts& counts = group->counts;
    const BackoffPause* pause = registry_.GrowthBackoff(add.group);
    if (!add.requested && pause != nullptr && replacement.order == Order::kLaunchFirst)
      return pause->why;
    const bool settled = resizer_.IsSettled(add.group);
    if (add.requested && Missing(add) > 0 && settled && counts.upcoming + counts.starting == 0) {
      return pause != nullptr ? pause->why : "its new nodes did not come";
    }
  }
  return "";
}

std::string Replacer::Cancellation(PlanningSession& session,
                                   const ReplacementRecord& replacement) const {
  const ReplaceOptions& options = options_.plan.replace;
  if (!IsIntact(session, replacement)) return "";
  const DisruptionRules& rules = session.rules();
  const auto is_wanted = [&](const std::string& name) {
    const kube::Node& node = *session.FindNode(name);
    return replacement.IsRoll() ? rules.DueFor(node).Has(replacement.reason)
                                : rules.MayConsolidate(node);
  };
  if (!absl::c_all_of(replacement.remove, is_wanted)) {
    if (!replacement.policies.empty())
      return absl::StrCat("it is no longer to be replaced as ", NameOf(replacement.reason));
    return replacement.IsRoll() ? "it no longer matches --roll-nodes" : "--replace-nodes is off";
  }
  if (replacement.order == Order::kTerminateFirst && !options.terminate_before_launch)
    return "--terminate-before-launch is off";
  return replacement.order == Order::kTerminateFirst && !HasEvicted(store_.ledger(), replacement)
             ? LaunchRefusal(session.model(), replacement)
             : "";
}

std::optional<Hold> Replacer::HoldOn(PlanningSession& session,
                                     const ReplacementRecord& replacement) const {
  if (session.rules().policies().empty() || !IsIntact(session, replacement) ||
      HasEvicted(store_.ledger(), replacement))
    return std::nullopt;
  for (const std::string& node : replacement.remove) {
    if (auto hold = session.rules().HoldOn(*session.FindNode(node), replacement.reason))
      return hold;
  }
  return std::nullopt;
}

// Once an old node is gone, the new ones are needed.
bool Replacer::IsIntact(PlanningSession& session, const ReplacementRecord& replacement) const {
  return (replacement.order == Order::kLaunchFirst ||
          replacement.phase >= ReplacementRecord::Phase::kDraining) &&
         absl::c_all_of(replacement.remove, [&](const std::string& node) {
           const Ledger::Removal* removal = store_.ledger().RemovalOf(node);
           return session.FindNode(node) != nullptr && !registry_.dead_nodes().contains(node) &&
                  (removal == nullptr || !removal->IsPastRecall());
         });
}

// The new nodes that are of no use if it is undone. One that has pods stays, since moving them
// back would disrupt them again.
std::vector<std::string> Replacer::SpareNodes(PlanningSession& session,
                                              const ReplacementRecord& replacement) const {
  std::vector<std::string> nodes;
  if (IsIntact(session, replacement)) nodes = NewNodes(replacement);
  for (const ReplacementRecord::Addition& add : replacement.add) {
    const NodeGroup* group = session.FindGroup(add.group);
    if (group == nullptr || !add.requested || Missing(add) == 0) continue;
    for (const std::string& name : group->members) {
      const kube::Node& node = *session.FindNode(name);
      if (CameFor(node, replacement, add) &&
          StateOf(node, group, session.state(), session.options()) == NodeState::kUnready)
        nodes.push_back(name);
    }
  }
  std::vector<std::string> idle;
  for (const auto& [name, pods] : session.PodsOn(nodes)) {
    if (absl::c_all_of(pods, [](const kube::Pod* pod) { return GoesWithNode(*pod); }))
      idle.push_back(name);
  }
  return idle;
}

// `replacement` must be a copy. Returns whether the ledger took the change.
bool Replacer::Undo(PlanningSession& session, const ReplacementRecord& replacement,
                    const std::string& why, bool failed) {
  const std::vector<std::string> spare = SpareNodes(session, replacement);
  const absl::Status recorded = store_.Commit([&](Ledger& ledger) {
    for (Ledger::Removal& removal : ledger.removals) {
      if (removal.replacement == replacement.id && !removal.IsPastRecall())
        removal.phase = Ledger::Removal::Phase::kUndoing;
    }
    AddRemovals(session, spare, {.cleanup = true}, ledger);
    Erase(ledger, replacement.id);
  });
  if (!recorded.ok()) return false;
  for (const std::string& node : replacement.remove) {
    if (failed) backoffs_.nodes.Fail(node, "", session.now());
    if (session.FindNode(node) != nullptr)
      disruption_.NoteUndoneDrain(node, nullptr, why, session.now());
  }
  cluster_.Record({.reason = "ReplacementUndone",
                   .message = absl::StrCat("gave up replacing ",
                                           absl::StrJoin(replacement.remove, ", "), ": ", why),
                   .warning = failed});
  return true;
}

void Replacer::UndoFailedLaunch(PlanningSession& session, const ReplacementRecord& replacement,
                                const std::string& why) {
  if (!Undo(session, replacement, why)) return;
  for (const ReplacementRecord::Addition& add : replacement.add) {
    if (Missing(add) == 0) continue;
    if (add.requested) registry_.FailGrowth(add.group, why, "timeout");
    disruption_.NoteBadNode(replacement, add.group, why, session.now());
  }
}

void Replacer::Finish(const ReplacementRecord& replacement) {
  cluster_.Record({.reason = "ReplacedNodes",
                   .message = absl::StrCat("replaced ", absl::StrJoin(replacement.remove, ", "),
                                           " with ", absl::StrJoin(NewNodes(replacement), ", ")),
                   .nodes = static_cast<int32_t>(replacement.remove.size())});
  disruption_.NoteReplaced(replacement);
  Erase(store_.ledger(), replacement.id);
}

void Replacer::Step(PlanningSession& session, int64_t id, std::set<std::string>& taken) {
  ReplacementRecord& replacement = RecordWithId(store_.ledger(), id);
  const bool launches_first = replacement.order == Order::kLaunchFirst;
  const std::string ended = replacement.phase == ReplacementRecord::Phase::kFailed
                                ? "an old node could not be removed"
                                : Cancellation(session, replacement);
  if (!ended.empty()) {
    Undo(session, ReplacementRecord(replacement), ended);
    return;
  }
  if (replacement.phase != ReplacementRecord::Phase::kDraining) Claim(session, replacement, taken);
  const bool awaits_nodes = AwaitsNodes(replacement);
  // Nodes that are on their way are waited for, so that they can be given back.
  if (const std::optional<Hold> hold = HoldOn(session, replacement);
      hold && !(awaits_nodes && replacement.phase == ReplacementRecord::Phase::kBooting)) {
    Undo(session, ReplacementRecord(replacement), hold->Describe().message, /*failed=*/false);
    return;
  }
  if (replacement.phase == ReplacementRecord::Phase::kDraining) {
    const auto is_its = [&](const Ledger::Removal& removal) { return removal.replacement == id; };
    if (absl::c_any_of(store_.ledger().removals, is_its)) return;
    if (launches_first) return Finish(replacement);
    replacement.phase = ReplacementRecord::Phase::kLaunching;
    replacement.since = session.now();
    return;
  }

  if (awaits_nodes) {
    if (const std::string why = Obstacle(session, replacement); !why.empty())
      UndoFailedLaunch(session, ReplacementRecord(replacement), why);
  } else if (!launches_first) {
    Finish(replacement);
  }
}

// `replacement` must be a copy. Returns whether its old nodes are now planned otherwise.
bool Replacer::AwaitPlaces(PlanningSession& session, const ReplacementRecord& replacement,
                           const Kept& kept) {
  const Snapshot& snapshot = *session.model().snapshot;
  const kube::Pod* pod = FindPodOn(session, replacement.remove, kept.pod);
  const std::vector<std::string> names = NewNodes(replacement);
  const auto all_new = [&](auto holds) {
    return absl::c_all_of(names,
                          [&](const std::string& name) { return holds(snapshot.FindNode(name)); });
  };
  const bool unsuited =
      pod != nullptr && all_new([&](NodeId node) {
        return !CouldEverTake(snapshot, node, snapshot.ShapeOf(session.IdsOf({pod})[0]));
      });
  const bool idle = all_new([&](NodeId node) { return IsIdle(snapshot, node); });
  Wait& wait = waits_.try_emplace(replacement.id, Wait{session.now()}).first->second;
  const bool changed = std::exchange(wait.unusable, unsuited || idle) != (unsuited || idle);
  // An agent may yet take a taint off, and room that was taken may be bought again.
  const NodeCounts& counts = registry_.cluster_counts();
  const absl::Duration timeout =
      wait.unusable
          ? options_.plan.max_node_startup_time
          : options_.health.max_provision_time * (counts.upcoming + counts.starting > 0 ? 2 : 1);
  if (session.now() - wait.since < timeout) return changed;

  const std::string why = absl::StrCat(kept.message, ", even with ", absl::StrJoin(names, ", "));
  const bool unusable = wait.unusable;
  if (!Undo(session, replacement, why)) return changed;
  for (const ReplacementRecord::Addition& add : replacement.add) {
    if (unusable) {
      disruption_.NoteBadNode(replacement, add.group, why, session.now());
      if (!replacement.IsRoll()) disruption_.NoteWastedSaving(add.group, why, session.now());
    } else {
      disruption_.NoteRoomTaken(add.group, session.now());
    }
  }
  if (!unsuited && pod != nullptr) backoffs_.undrainable.Fail(WorkloadOf(*pod), why, session.now());
  return true;
}

bool Replacer::BeginDrains(PlanningSession& session) {
  std::vector<ReplacementRecord> arrived;
  for (const ReplacementRecord& replacement : store_.ledger().replacements) {
    if (replacement.phase == ReplacementRecord::Phase::kBooting &&
        replacement.order == Order::kLaunchFirst && !HoldOn(session, replacement) &&
        !AwaitsNodes(replacement))
      arrived.push_back(replacement);
  }
  bool changed = std::erase_if(waits_, [&](const auto& wait) {
                   return absl::c_none_of(arrived, [&](const ReplacementRecord& replacement) {
                     return replacement.id == wait.first;
                   });
                 }) > 0;
  if (arrived.empty()) return changed;

  const ClusterModel& model = session.model();
  const std::unique_ptr<DrainCheck> check = NewDrainCheck(session, store_.ledger(), displaced_);
  for (const Ledger::Removal& removal : store_.ledger().removals) {
    if (!removal.forced && removal.phase <= Ledger::Removal::Phase::kEvicting)
      check->Move(IdsOf(model, {removal.node}), EvictionOrder::kLargestFirst);
  }
  for (const auto& [id, nodes] : ReservedForDrains(session, store_.ledger())) check->Close(nodes);
  for (const ReplacementRecord& replacement : arrived) {
    const std::vector<NodeId> nodes = IdsOf(model, replacement.remove);
    const std::vector<NodeId> new_nodes = IdsOf(model, NewNodes(replacement));
    const bool reserved = absl::c_any_of(NewNodes(replacement), [&](const std::string& name) {
      return IsReserved(*session.FindNode(name));
    });
    check->Open(new_nodes);
    std::optional<Kept> kept = check->Blocker(nodes);
    // Pods may have come to it since it was planned.
    if (!kept) kept = check->Stall(nodes, new_nodes, reserved);
    if (kept) {
      check->Close(new_nodes);
      changed = Undo(session, replacement, kept->message) || changed;
    } else if (const std::optional<Kept> without_place =
                   check->Move(nodes, EvictionOrder::kLargestFirst)) {
      check->Close(new_nodes);
      changed = AwaitPlaces(session, replacement, *without_place) || changed;
    } else {
      const absl::Status recorded = store_.Commit([&](Ledger& ledger) {
        RecordWithId(ledger, replacement.id).phase = ReplacementRecord::Phase::kDraining;
        AddRemovals(session, replacement.remove,
                    {.replacement = replacement.id, .reason = replacement.reason}, ledger);
      });
      if (reserved) check->Close(new_nodes);
      if (recorded.ok() && waits_.erase(replacement.id) > 0) changed = true;
    }
  }
  return changed;
}

void Replacer::Advance(PlanningSession& session) {
  std::erase_if(store_.ledger().stopped_rolls, [&](const auto& entry) {
    return absl::c_none_of(session.rules().roll_selectors(), [&](const kube::Selector& roll) {
      return kube::ToString(roll) == entry.second;
    });
  });
  TrimBegun(session.rules(), store_.ledger());
  std::vector<int64_t> ids;
  for (const ReplacementRecord& replacement : store_.ledger().replacements)
    ids.push_back(replacement.id);
  std::set<std::string> taken = NodesInLedger(store_.ledger());
  for (const int64_t id : ids) Step(session, id, taken);
  ForgetUsedNodes(session, store_.ledger());
}

}  // namespace plimsoll::autoscaler
