#include "autoscaler/control/replacer.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "autoscaler/control/drain_review.h"
#include "autoscaler/control/drainer.h"
#include "autoscaler/control/events.h"
#include "autoscaler/control/room_reservation.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/pod_sorting.h"

namespace plimsoll::autoscaler {
namespace {

using Swap = Ledger::Swap;
using Order = Replacement::Order;

Swap& SwapWith(Ledger& ledger, int64_t id) {
  return *absl::c_find_if(ledger.replacements, [&](const Swap& swap) { return swap.id == id; });
}

int32_t Missing(const Swap::Addition& add) {
  return add.delta - static_cast<int32_t>(add.nodes.size());
}

bool HasRequested(const Swap& swap) {
  return absl::c_any_of(swap.add, [](const Swap::Addition& add) { return add.requested; });
}

std::vector<std::string> NewNodes(const Swap& swap) {
  std::vector<std::string> new_nodes;
  for (const Swap::Addition& add : swap.add)
    new_nodes.insert(new_nodes.end(), add.nodes.begin(), add.nodes.end());
  return new_nodes;
}

void Erase(Ledger& ledger, int64_t id) {
  for (std::string& node : NewNodes(SwapWith(ledger, id)))
    ledger.used_nodes.push_back(std::move(node));
  std::erase_if(ledger.replacements, [&](const Swap& swap) { return swap.id == id; });
}

void ForgetUsedNodes(Turn& turn, Ledger& ledger) {
  std::erase_if(ledger.used_nodes, [&](const std::string& name) {
    const kube::Node* node = turn.FindNode(name);
    return node == nullptr || absl::c_none_of(ledger.replacements, [&](const Swap& swap) {
             return absl::c_any_of(swap.add, [&](const Swap::Addition& add) {
               return add.requested && Missing(add) > 0 && CameFor(*node, swap, add);
             });
           });
  });
}

absl::Time NewestMember(const GroupRegistry::Group& group) {
  const auto newest = absl::c_max_element(group.members_created);
  return newest == group.members_created.end() ? absl::UnixEpoch() : *newest;
}

const NodeGroup* GroupOf(const Turn& turn, const std::string& node) {
  for (const NodeGroup& group : turn.state().groups) {
    if (absl::c_binary_search(group.members, node)) return &group;
  }
  return nullptr;
}

std::string Describe(Turn& turn, const Replacement& replacement) {
  std::string text = absl::StrCat(
      "replacing ", absl::StrJoin(replacement.remove, ", "), " with ",
      absl::StrJoin(replacement.add, " and ",
                    [](std::string* out, const ScaleUp& up) {
                      absl::StrAppend(out, up.delta, up.delta == 1 ? " node" : " nodes",
                                      " of group ", up.node_group);
                    }),
      replacement.order == Order::kLaunchFirst ? ", launching first"
                                               : ", draining first at a hard limit");
  if (replacement.roll) return text + ", to upgrade";
  const Scene& scene = turn.scene();
  Price saving = {.known = true};
  const auto add = [&](Price price, double times) {
    saving = {saving.per_hour + price.per_hour * times, saving.known && price.known};
  };
  for (const std::string& node : replacement.remove)
    add(scene.node_prices[scene.snapshot->FindNode(node)], 1);
  for (const ScaleUp& up : replacement.add)
    add(scene.groups[scene.FindGroup(up.node_group)].dearest, -up.delta);
  return text + (saving.known ? absl::StrFormat(", to save %.3f an hour", saving.per_hour)
                              : ", which is less capacity");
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

void Replacer::AddRemovals(Turn& turn, const std::vector<std::string>& nodes,
                           const Ledger::Removal& kind, Ledger& ledger) const {
  for (const auto& [name, pods] : turn.PodsOn(nodes)) {
    const NodeGroup* group = GroupOf(turn, name);
    if (group == nullptr || ledger.RemovalOf(name) != nullptr) continue;
    ledger.removals.push_back(
        NewRemoval(*turn.FindNode(name), group->name, pods, options_.eviction, turn.now()));
    ledger.removals.back().replacement = kind.replacement;
    ledger.removals.back().forced = kind.forced;
    ledger.removals.back().cleanup = kind.cleanup;
  }
}

absl::Status Replacer::Record(Turn& turn, const Plan& plan) {
  return store_.Commit(
      [&](Ledger& ledger) {
        std::vector<std::string> unneeded;
        for (const ScaleDown& down : plan.scale_downs) unneeded.push_back(down.node);
        AddRemovals(turn, unneeded, {}, ledger);
        for (const Replacement& replacement : plan.replacements) {
          // The serial never repeats, so it serves as an id.
          Swap swap = {++ledger.serial,         replacement.order, replacement.roll,
                       Swap::Phase::kLaunching, turn.now(),        replacement.remove};
          for (const ScaleUp& up : replacement.add) swap.add.push_back({up.node_group, up.delta});
          if (swap.order == Order::kTerminateFirst) {
            swap.phase = Swap::Phase::kDraining;
            AddRemovals(turn, swap.remove, {.forced = true, .replacement = swap.id}, ledger);
          }
          ledger.replacements.push_back(std::move(swap));
        }
      },
      LedgerStore::kMostBytesForSteps);
}

absl::Status Replacer::Start(Turn& turn, Plan plan) {
  ReportStall(turn, plan);
  if (plan.scale_downs.empty() && plan.replacements.empty()) return absl::OkStatus();
  absl::Status recorded = Record(turn, plan);
  // Each replacement stands alone, so those that the ledger has no room for can wait.
  while (absl::IsResourceExhausted(recorded) && plan.replacements.size() > 1) {
    plan.replacements.resize(plan.replacements.size() / 2);
    recorded = Record(turn, plan);
  }
  if (!recorded.ok()) return recorded;

  for (const ScaleDown& down : plan.scale_downs) {
    const bool drains = store_.ledger().RemovalOf(down.node)->drains;
    const std::string message =
        absl::StrCat("removing node ", down.node, " of group ", down.node_group,
                     drains ? ": its pods fit on other nodes" : ": it is empty");
    cluster_.Record({.reason = drains ? "ScaleDown" : "ScaleDownEmpty",
                     .message = message,
                     .group = down.node_group,
                     .nodes = 1});
    cluster_.Record(EventOn("Node", turn.FindNode(down.node)->meta, "ScaleDown", message));
  }
  for (const Replacement& replacement : plan.replacements) {
    const std::string message = Describe(turn, replacement);
    cluster_.Record({.reason = "ReplaceNodes", .message = message});
    for (const std::string& node : replacement.remove) {
      cluster_.Record(EventOn("Node", turn.FindNode(node)->meta, "ReplaceNodes", message));
    }
  }
  return absl::OkStatus();
}

void Replacer::AddWants(absl::Time now, Wants& wants) const {
  for (const Swap& swap : store_.ledger().replacements) {
    for (const Swap::Addition& add : swap.add) {
      if (swap.phase != Swap::Phase::kLaunching || add.requested) continue;
      // Creation times are whole seconds, and its nodes must be told from those before them.
      const GroupRegistry::Group* group = registry_.Find(add.group);
      if (group != nullptr && absl::ToUnixSeconds(NewestMember(*group)) == absl::ToUnixSeconds(now))
        continue;
      Want& want = wants[add.group];
      want.delta += add.delta;
      absl::StrAppend(&want.why, want.why.empty() ? "" : ", and ", "to replace ",
                      absl::StrJoin(swap.remove, ", "));
    }
  }
}

void Replacer::MarkRequested(const GroupRegistry::Group& group, int32_t nodes, absl::Time now,
                             Ledger& ledger) {
  for (Swap& swap : ledger.replacements) {
    if (swap.phase != Swap::Phase::kLaunching) continue;
    for (size_t i = 0; i < swap.add.size() && nodes > 0; ++i) {
      if (swap.add[i].requested || swap.add[i].group != group.spec.name) continue;
      if (!HasRequested(swap) && swap.order == Order::kTerminateFirst) swap.since = now;
      if (const int32_t rest = swap.add[i].delta - nodes; rest > 0) {
        swap.add[i].delta = nodes;
        swap.add.push_back({group.spec.name, rest});
      }
      swap.add[i].requested = true;
      swap.add[i].newest_node = NewestMember(group);
      nodes -= swap.add[i].delta;
    }
    if (absl::c_all_of(swap.add, [](const Swap::Addition& add) { return add.requested; }))
      swap.phase = Swap::Phase::kBooting;
  }
}

std::vector<Underway::Step> Replacer::Steps(const Turn& turn) const {
  std::vector<Underway::Step> steps(1);
  for (const Ledger::Removal& removal : store_.ledger().removals)
    steps[0].remove.push_back(removal.node);
  // A dead node's pods need places. Once they have gone it is planned as what it is, since the
  // scheduler counts its zone for as long as the object stays.
  const std::set<std::string>& dead = registry_.dead_nodes();
  for (const auto& [node, pods] : turn.PodsOn({dead.begin(), dead.end()})) {
    if (absl::c_any_of(
            pods, [](const kube::Pod* pod) { return !pod->meta.deleted && !GoesWithNode(*pod); }))
      steps[0].remove.push_back(node);
  }
  for (const Swap& swap : store_.ledger().replacements) {
    Underway::Step step = {.remove = swap.remove, .order = swap.order};
    // Its pods stay where they are, or more such nodes would be bought for them.
    if (waits_.contains(swap.id) && waits_.at(swap.id).unusable) step.remove.clear();
    // Likewise if its launch is failing, or other nodes would be bought for them.
    const auto is_failing = [&](const Swap::Addition& add) {
      return Missing(add) > 0 && registry_.GrowthBackoff(add.group) != nullptr;
    };
    if (swap.order == Order::kLaunchFirst && absl::c_any_of(swap.add, is_failing))
      step.remove.clear();
    for (const Swap::Addition& add : swap.add)
      (add.requested ? step.launched : step.held).push_back({add.group, add.delta});
    steps.push_back(std::move(step));
  }
  return steps;
}

bool Replacer::Protects(const kube::Node& node, const std::string& group) const {
  for (const Swap& swap : store_.ledger().replacements) {
    if (absl::c_linear_search(swap.remove, node.meta.name)) return true;
    for (const Swap::Addition& add : swap.add) {
      if (add.group != group || !add.requested) continue;
      if (absl::c_linear_search(add.nodes, node.meta.name) ||
          (Missing(add) > 0 && CameFor(node, swap, add)))
        return true;
    }
  }
  return false;
}

bool Replacer::HasStoppedRolling(const std::string& group) const {
  return store_.ledger().stopped_rolls.contains(group);
}

bool Replacer::HasUnusableNode(const std::string& group) const {
  return absl::c_any_of(store_.ledger().replacements, [&](const Swap& swap) {
    return waits_.contains(swap.id) && waits_.at(swap.id).unusable &&
           absl::c_any_of(swap.add, [&](const Swap::Addition& add) { return add.group == group; });
  });
}

DisruptionGuard::Stops Replacer::Stalls() const {
  DisruptionGuard::Stops stalls = stalls_;
  for (const auto& [group, selector] : store_.ledger().stopped_rolls)
    stalls[group].insert("TemplateMatches");
  return stalls;
}

// A group's new nodes are alike, so any that came after the request will do.
void Replacer::Claim(Turn& turn, Swap& swap, std::set<std::string>& taken) {
  for (Swap::Addition& add : swap.add) {
    const NodeGroup* group = turn.FindGroup(add.group);
    std::erase_if(add.nodes,
                  [&](const std::string& node) { return turn.FindNode(node) == nullptr; });
    if (!add.requested || group == nullptr || Missing(add) == 0) continue;
    // One that is due itself may be of an earlier purchase, so it is the last choice.
    const auto is_due = [&](const std::string& name) {
      return swap.roll && IsDueForRoll(*turn.FindNode(name), options_.plan);
    };
    std::vector<std::string> members = group->members;
    const auto due = std::stable_partition(members.begin(), members.end(), std::not_fn(is_due));
    const NodeCounts& counts = registry_.Find(add.group)->counts;
    if (counts.upcoming + counts.starting > 0) members.erase(due, members.end());
    for (const std::string& name : members) {
      const kube::Node& node = *turn.FindNode(name);
      if (Missing(add) == 0 || taken.contains(name) || !CameFor(node, swap, add) ||
          StateOf(node, group, turn.state(), turn.options()) != Scene::NodeState::kReady) {
        continue;
      }
      add.nodes.push_back(name);
      taken.insert(name);
      if (!is_due(name)) continue;
      store_.ledger().stopped_rolls[add.group] = kube::ToString(*options_.plan.replace.roll);
      cluster_.Record(
          {.reason = "RollStopped",
           .message = absl::StrCat("the roll of group ", add.group, " has stopped: its new node ",
                                   name, " still matches --roll-nodes"),
           .warning = true});
    }
  }
}

std::string Replacer::Obstacle(Turn& turn, const Swap& swap) const {
  for (const Swap::Addition& add : swap.add) {
    const GroupRegistry::Group* group = registry_.Find(add.group);
    if (group == nullptr) return absl::StrCat("group ", add.group, " is gone");
    // The room that draining first was to make comes only when the old machines are gone.
    const absl::Duration patience =
        swap.order == Order::kTerminateFirst && !HasRequested(swap)
            ? kLongestTermination
            : group->options.max_provision_time + options_.plan.max_node_startup_time;
    if (Missing(add) > 0 && turn.now() - swap.since > patience) {
      return "its new nodes were not ready in time";
    }
    const NodeCounts& counts = group->counts;
    const BackoffPause* pause = registry_.GrowthBackoff(add.group);
    if (!add.requested && pause != nullptr && swap.order == Order::kLaunchFirst) return pause->why;
    const bool settled = resizer_.IsSettled(add.group);
    if (add.requested && Missing(add) > 0 && settled && counts.upcoming + counts.starting == 0) {
      return pause != nullptr ? pause->why : "its new nodes did not come";
    }
  }
  return "";
}

std::string Replacer::Cancellation(Turn& turn, const Swap& swap) const {
  const ReplaceOptions& options = options_.plan.replace;
  if (!IsIntact(turn, swap)) return "";
  if (!swap.roll && !options.consolidate) return "--replace-nodes is off";
  const auto is_due = [&](const std::string& node) {
    return IsDueForRoll(*turn.FindNode(node), options_.plan);
  };
  if (swap.roll && absl::c_none_of(swap.remove, is_due)) return "it no longer matches --roll-nodes";
  if (swap.order == Order::kTerminateFirst && !options.terminate_before_launch)
    return "--terminate-before-launch is off";
  return "";
}

// Once an old node is gone, the new ones are needed.
bool Replacer::IsIntact(Turn& turn, const Swap& swap) const {
  return (swap.order == Order::kLaunchFirst || swap.phase >= Swap::Phase::kDraining) &&
         absl::c_all_of(swap.remove, [&](const std::string& node) {
           const Ledger::Removal* removal = store_.ledger().RemovalOf(node);
           return turn.FindNode(node) != nullptr && !registry_.dead_nodes().contains(node) &&
                  (removal == nullptr || !removal->IsPastRecall());
         });
}

// The new nodes that are of no use if it is undone. One that has pods stays, since moving them
// back would disrupt them again.
std::vector<std::string> Replacer::SpareNodes(Turn& turn, const Swap& swap) const {
  std::vector<std::string> nodes;
  if (IsIntact(turn, swap)) nodes = NewNodes(swap);
  for (const Swap::Addition& add : swap.add) {
    const NodeGroup* group = turn.FindGroup(add.group);
    if (group == nullptr || !add.requested || Missing(add) == 0) continue;
    for (const std::string& name : group->members) {
      const kube::Node& node = *turn.FindNode(name);
      if (CameFor(node, swap, add) &&
          StateOf(node, group, turn.state(), turn.options()) == Scene::NodeState::kUnready)
        nodes.push_back(name);
    }
  }
  std::vector<std::string> idle;
  for (const auto& [name, pods] : turn.PodsOn(nodes)) {
    if (absl::c_all_of(pods, [](const kube::Pod* pod) { return GoesWithNode(*pod); }))
      idle.push_back(name);
  }
  return idle;
}

// `swap` must be a copy. Returns whether the ledger took the change.
bool Replacer::Undo(Turn& turn, const Swap& swap, const std::string& why) {
  const std::vector<std::string> spare = SpareNodes(turn, swap);
  const absl::Status recorded = store_.Commit([&](Ledger& ledger) {
    for (Ledger::Removal& removal : ledger.removals) {
      if (removal.replacement == swap.id && !removal.IsPastRecall())
        removal.phase = Ledger::Removal::Phase::kUndoing;
    }
    AddRemovals(turn, spare, {.cleanup = true}, ledger);
    Erase(ledger, swap.id);
  });
  if (!recorded.ok()) return false;
  for (const std::string& node : swap.remove) {
    backoffs_.nodes.Fail(node, "", turn.now());
    if (turn.FindNode(node) != nullptr) disruption_.NoteUndoneDrain(node, nullptr, why, turn.now());
  }
  cluster_.Record(
      {.reason = "ReplacementUndone",
       .message = absl::StrCat("gave up replacing ", absl::StrJoin(swap.remove, ", "), ": ", why),
       .warning = true});
  return true;
}

void Replacer::UndoFailedLaunch(Turn& turn, const Swap& swap, const std::string& why) {
  if (!Undo(turn, swap, why)) return;
  for (const Swap::Addition& add : swap.add) {
    if (Missing(add) == 0) continue;
    if (add.requested) registry_.FailGrowth(add.group, why, "timeout");
    disruption_.NoteBadNode(swap, add.group, why, turn.now());
  }
}

void Replacer::Finish(const Swap& swap) {
  cluster_.Record({.reason = "ReplacedNodes",
                   .message = absl::StrCat("replaced ", absl::StrJoin(swap.remove, ", "), " with ",
                                           absl::StrJoin(NewNodes(swap), ", ")),
                   .nodes = static_cast<int32_t>(swap.remove.size())});
  disruption_.NoteReplaced(swap);
  Erase(store_.ledger(), swap.id);
}

// While others are under way, waiting is how a roll is meant to go.
void Replacer::ReportStall(Turn& turn, const Plan& plan) {
  if (!plan.replacements.empty() || !store_.ledger().replacements.empty()) return stalls_.clear();
  // What is known stands until the nodes are tried again, or none is left to roll.
  const DisruptionGuard::Stops known = stalls_;
  const auto is_due = [&](const kube::Node& node) { return IsDueForRoll(node, options_.plan); };
  if (!plan.kept.empty() || (!known.empty() && absl::c_none_of(turn.state().objects.nodes, is_due)))
    stalls_.clear();
  std::set<std::string> told;
  for (const auto& [group, codes] : known) told.insert(codes.begin(), codes.end());
  for (const Kept& kept : plan.kept) {
    if (kept.code == kWaitsItsTurn) continue;
    stalls_[GroupOf(turn, kept.node)->name].insert(kept.code);
    if (!told.insert(kept.code).second) continue;
    cluster_.Record(
        {.reason = "RollBlocked",
         .message = absl::StrCat("node ", kept.node, " cannot be rolled: ", kept.message),
         .warning = true});
  }
}

void Replacer::Step(Turn& turn, int64_t id, std::set<std::string>& taken) {
  Swap& swap = SwapWith(store_.ledger(), id);
  const bool launches_first = swap.order == Order::kLaunchFirst;
  const std::string ended = swap.phase == Swap::Phase::kFailed ? "an old node could not be removed"
                                                               : Cancellation(turn, swap);
  if (!ended.empty()) {
    Undo(turn, Swap(swap), ended);
    return;
  }
  if (swap.phase == Swap::Phase::kDraining) {
    const auto is_its = [&](const Ledger::Removal& removal) { return removal.replacement == id; };
    if (absl::c_any_of(store_.ledger().removals, is_its)) return;
    if (launches_first) return Finish(swap);
    swap.phase = Swap::Phase::kLaunching;
    swap.since = turn.now();
    return;
  }

  Claim(turn, swap, taken);

  if (absl::c_any_of(swap.add, [](const Swap::Addition& add) { return Missing(add) > 0; })) {
    if (const std::string why = Obstacle(turn, swap); !why.empty())
      UndoFailedLaunch(turn, Swap(swap), why);
  } else if (!launches_first) {
    Finish(swap);
  }
}

// `swap` must be a copy. Returns whether its old nodes are now planned otherwise.
bool Replacer::AwaitPlaces(Turn& turn, const Swap& swap, const Kept& kept) {
  const Snapshot& snapshot = *turn.scene().snapshot;
  const kube::Pod* pod = FindPodOn(turn, swap.remove, kept.pod);
  const std::vector<std::string> names = NewNodes(swap);
  const auto all_new = [&](auto holds) {
    return absl::c_all_of(names,
                          [&](const std::string& name) { return holds(snapshot.FindNode(name)); });
  };
  const bool unsuited =
      pod != nullptr && all_new([&](NodeId node) {
        return !CouldEverTake(snapshot, node, snapshot.ShapeOf(turn.IdsOf({pod})[0]));
      });
  const bool idle = all_new([&](NodeId node) { return IsIdle(snapshot, node); });
  Wait& wait = waits_.try_emplace(swap.id, Wait{turn.now()}).first->second;
  const bool changed = std::exchange(wait.unusable, unsuited || idle) != (unsuited || idle);
  // An agent may yet take a taint off, and room that was taken may be bought again.
  const absl::Duration patience =
      wait.unusable ? options_.plan.max_node_startup_time : options_.health.max_provision_time;
  if (turn.now() - wait.since < patience) return changed;

  const std::string why = absl::StrCat(kept.message, ", even with ", absl::StrJoin(names, ", "));
  const bool unusable = wait.unusable;
  if (!Undo(turn, swap, why)) return changed;
  for (const Swap::Addition& add : swap.add) {
    if (unusable) {
      disruption_.NoteBadNode(swap, add.group, why, turn.now());
      if (!swap.roll) disruption_.NoteWastedSaving(add.group, why, turn.now());
    } else {
      disruption_.NoteRoomTaken(add.group, turn.now());
    }
  }
  if (!unsuited && pod != nullptr) backoffs_.undrainable.Fail(WorkloadOf(*pod), why, turn.now());
  return true;
}

bool Replacer::BeginDrains(Turn& turn) {
  std::vector<Swap> arrived;
  for (const Swap& swap : store_.ledger().replacements) {
    if (swap.phase == Swap::Phase::kBooting && swap.order == Order::kLaunchFirst &&
        absl::c_none_of(swap.add, [](const Swap::Addition& add) { return Missing(add) > 0; }))
      arrived.push_back(swap);
  }
  bool changed =
      std::erase_if(waits_, [&](const auto& wait) {
        return absl::c_none_of(arrived, [&](const Swap& swap) { return swap.id == wait.first; });
      }) > 0;
  if (arrived.empty()) return changed;

  const Scene& scene = turn.scene();
  const std::unique_ptr<DrainCheck> check = NewDrainCheck(turn, store_.ledger(), displaced_);
  for (const Ledger::Removal& removal : store_.ledger().removals) {
    if (!removal.forced && removal.phase <= Ledger::Removal::Phase::kEvicting)
      check->Move(IdsOf(scene, {removal.node}), Lineup::kLargestFirst);
  }
  for (const auto& [id, nodes] : ReservedForDrains(turn, store_.ledger())) check->Close(nodes);
  for (const Swap& swap : arrived) {
    const std::vector<NodeId> nodes = IdsOf(scene, swap.remove);
    const std::vector<NodeId> new_nodes = IdsOf(scene, NewNodes(swap));
    const bool reserved = absl::c_any_of(
        NewNodes(swap), [&](const std::string& name) { return IsReserved(*turn.FindNode(name)); });
    check->Open(new_nodes);
    std::optional<Kept> kept = check->Blocker(nodes);
    // Pods may have come to it since it was planned.
    if (!kept) kept = check->Stall(nodes, new_nodes, reserved);
    if (kept) {
      check->Close(new_nodes);
      changed = Undo(turn, swap, kept->message) || changed;
    } else if (const std::optional<Kept> stranded = check->Move(nodes, Lineup::kLargestFirst)) {
      check->Close(new_nodes);
      changed = AwaitPlaces(turn, swap, *stranded) || changed;
    } else {
      const absl::Status recorded = store_.Commit([&](Ledger& ledger) {
        SwapWith(ledger, swap.id).phase = Swap::Phase::kDraining;
        AddRemovals(turn, swap.remove, {.replacement = swap.id}, ledger);
      });
      if (reserved) check->Close(new_nodes);
      if (recorded.ok() && waits_.erase(swap.id) > 0) changed = true;
    }
  }
  return changed;
}

void Replacer::Advance(Turn& turn) {
  const std::optional<kube::Selector>& roll = options_.plan.replace.roll;
  std::erase_if(store_.ledger().stopped_rolls,
                [&](const auto& entry) { return !roll || entry.second != kube::ToString(*roll); });
  std::vector<int64_t> ids;
  for (const Swap& swap : store_.ledger().replacements) ids.push_back(swap.id);
  std::set<std::string> taken = NodesInLedger(store_.ledger());
  for (const int64_t id : ids) Step(turn, id, taken);
  ForgetUsedNodes(turn, store_.ledger());
}

}  // namespace plimsoll::autoscaler
