#include "autoscaler/actuation/disruption_guard.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "kube/disruption.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kNewNodeFailed[] = "NewNodeFailed";
constexpr char kRoomTaken[] = "RoomTaken";

// For a scheduler to try a pod again once its node is open, with its longest back-off.
constexpr absl::Duration kTimeToReturn = absl::Seconds(30);
constexpr absl::Duration kTimeToFindPlace = absl::Minutes(1);
// By then the pod is just another that is pending, and freeing quota may be what it needs.
constexpr absl::Duration kLongestStop = absl::Hours(1);

// The history outlasts a restart, and has the time of a change while it has the earlier template.
bool HasChangedSince(const GroupHistory& history, absl::Time time) {
  return !history.earlier.empty() && history.since > time;
}

Kept BackedOff(std::string message) { return {.code = "Backoff", .message = std::move(message)}; }

}  // namespace

DisruptionGuard::DisruptionGuard(Cluster& cluster, const GroupRegistry& registry,
                                 Backoffs& backoffs, DisplacedPods& displaced,
                                 const LoopOptions& options)
    : cluster_(cluster),
      registry_(registry),
      backoffs_(backoffs),
      displaced_(displaced),
      options_(options) {}

std::string DisruptionGuard::KeyOf(const std::string& group, bool roll) const {
  const std::optional<kube::Selector>& selector = options_.plan.replace.roll;
  return roll ? absl::StrCat(group, " ", selector ? kube::ToString(*selector) : "") : group;
}

void DisruptionGuard::NoteReplaced(const Ledger::ReplacementRecord& replacement) {
  for (const Ledger::ReplacementRecord::Addition& add : replacement.add) {
    if (replacement.IsRoll()) proven_.insert(add.group);
  }
}

void DisruptionGuard::NoteBadNode(const Ledger::ReplacementRecord& replacement,
                                  const std::string& group, const std::string& why,
                                  absl::Time now) {
  proven_.erase(group);
  backoffs_.replacements.Fail(KeyOf(group, replacement.IsRoll()), why, now, kNewNodeFailed);
  if (replacement.order == Replacement::Order::kTerminateFirst)
    backoffs_.outages.Fail(KeyOf(group, replacement.IsRoll()), why, now, kNewNodeFailed);
}

void DisruptionGuard::NoteWastedSaving(const std::string& group, const std::string& why,
                                       absl::Time now) {
  backoffs_.outages.Fail(group, why, now, kNewNodeFailed);
}

void DisruptionGuard::NoteRoomTaken(const std::string& group, absl::Time now) {
  for (const bool roll : {true, false})
    backoffs_.outages.Fail(KeyOf(group, roll), "pending pods took the last new node", now,
                           kRoomTaken);
}

void DisruptionGuard::NoteUndoneDrain(const std::string& node, const kube::Pod* culprit,
                                      const std::string& why, absl::Time now) {
  if (culprit != nullptr) backoffs_.undrainable.Fail(WorkloadOf(*culprit), why, now);
  for (const kube::Pod* pod : displaced_.WaitingFrom(node))
    returning_until_[WorkloadOf(*pod)] = now + kTimeToReturn;
}

bool DisruptionGuard::IsReturning(const kube::Pod& pod) const {
  return !returning_until_.empty() && returning_until_.contains(WorkloadOf(pod));
}

bool DisruptionGuard::HasWorkingNodeSince(PlanningSession& session, const NodeGroup& group,
                                          absl::Time since) const {
  std::vector<std::string> recent = group.members;
  std::erase_if(recent, [&](const std::string& name) {
    const kube::Node& node = *session.FindNode(name);
    return !RegisteredSince(node, since) ||
           StateOf(node, &group, session.state(), session.options()) != NodeState::kReady;
  });
  return absl::c_any_of(session.PodsOn(recent), [](const auto& node) {
    return absl::c_any_of(node.second, [](const kube::Pod* pod) {
      return kube::IsHealthy(*pod) && !GoesWithNode(*pod);
    });
  });
}

void DisruptionGuard::LiftBackoffs(PlanningSession& session, bool has_backlog) {
  for (const NodeGroup& group : session.state().groups) {
    const GroupRegistry::Group* known = registry_.Find(group.name);
    if (known == nullptr) continue;
    absl::Time& since = template_since_.try_emplace(group.name, known->history.since).first->second;
    if (std::exchange(since, known->history.since) != known->history.since)
      proven_.erase(group.name);
    for (Backoff<>* backoff : {&backoffs_.replacements, &backoffs_.outages}) {
      if (backoff->pauses().empty()) continue;
      for (const std::string& key : {KeyOf(group.name, true), group.name}) {
        const BackoffPause* pause = backoff->Find(key, session.now());
        if (pause == nullptr) continue;
        if (pause->code == kRoomTaken ? !has_backlog
                                      : HasChangedSince(known->history, pause->failed) ||
                                            HasWorkingNodeSince(session, group, pause->failed))
          backoff->Forget(key);
      }
    }
  }
}

void DisruptionGuard::Stop(const std::string& group, const char* code, bool roll,
                           const std::string& why, Stops& stops) {
  const bool known = stops_.contains(group) && stops_.at(group).contains(code);
  if (!stops[group].insert(code).second || known) return;
  cluster_.Record(
      {.reason = roll ? "RollStopped" : "DisruptionStopped",
       .message = roll ? absl::StrCat("the roll of group ", group, " has stopped: ", why)
                       : absl::StrCat("draining has stopped in group ", group, ": ", why),
       .warning = true,
       .group = group});
}

void DisruptionGuard::JudgeDisplaced(absl::Time now, Stops& stops) {
  may_drain_ = may_roll_ = true;
  std::vector<std::string> given_up;
  for (const auto& [name, workload] : displaced_.workloads()) {
    if (!workload.overdue) continue;
    const bool roll = workload.stored.roll;
    const absl::Duration waited = now - workload.since;
    if (waited > kLongestStop && !roll) {
      given_up.push_back(name);
      continue;
    }
    const bool has_no_place = workload.IsShortOfPlaces();
    may_roll_ = false;
    if (has_no_place && waited <= kLongestStop) may_drain_ = false;
    const absl::Duration startup = options_.plan.max_node_startup_time;
    if (waited < (has_no_place ? std::min(kTimeToFindPlace, startup) : startup)) continue;
    proven_.erase(workload.stored.group);
    Stop(workload.stored.group, has_no_place ? "PodsWithoutPlace" : "PodsNotReady", roll,
         absl::StrCat("pods of ", name, " that were evicted ",
                      has_no_place ? "have no place" : "are not ready again"),
         stops);
  }
  for (const std::string& name : given_up) {
    backoffs_.undrainable.Fail(name, "its evicted pods found no place", now);
    displaced_.Forget(name);
  }
}

bool DisruptionGuard::Observe(PlanningSession& session, const Ledger& ledger, bool has_backlog) {
  const absl::Time now = session.now();
  const bool rolling = session.rules().AnyRoll();
  if (!rolling) displaced_.ForgetRolls();
  displaced_.Review(ledger, now);
  LiftBackoffs(session, has_backlog);
  const std::pair before(may_drain_, may_roll_);
  Stops stops;
  JudgeDisplaced(now, stops);
  // Plans take a reserved node to be open, and it is not to the pods of other nodes.
  if (session.nodes().any_reserved) may_drain_ = false;
  for (const NodeGroup& group : session.state().groups) {
    for (const Backoff<>* backoff : {&backoffs_.replacements, &backoffs_.outages}) {
      if (backoff->pauses().empty()) continue;
      for (const bool roll : {true, false}) {
        const BackoffPause* pause = backoff->Find(KeyOf(group.name, roll), now);
        if (pause != nullptr && (roll ? rolling : session.rules().AnyConsolidation()))
          Stop(group.name, pause->code == kRoomTaken ? kRoomTaken : kNewNodeFailed, roll,
               pause->why, stops);
      }
    }
  }
  stops_ = std::move(stops);
  const size_t returned =
      std::erase_if(returning_until_, [&](const auto& entry) { return now >= entry.second; });
  return returned > 0 || before != std::pair(may_drain_, may_roll_);
}

std::optional<Kept> DisruptionGuard::GroupObjection(const std::string& group, bool roll,
                                                    bool drains_first, absl::Time now) const {
  const std::string key = KeyOf(group, roll);
  if (const BackoffPause* pause = backoffs_.replacements.Find(key, now))
    return BackedOff("the last replacement failed: " + pause->why);
  const BackoffPause* outage = backoffs_.outages.Find(key, now);
  if (outage != nullptr && (!roll || outage->code == kRoomTaken)) return BackedOff(outage->why);
  // After draining first, running pods depend on a launch.
  if (drains_first && (outage != nullptr || registry_.LastFailure(group))) {
    return BackedOff(absl::StrCat("it would be drained first, and group ", group,
                                  " has given no working node since it last failed"));
  }
  return std::nullopt;
}

std::optional<Kept> DisruptionGuard::Objection(const ClusterModel& model,
                                               const Disruption& disruption,
                                               const std::set<std::string>& rolls) const {
  const bool roll = kube::IsRoll(disruption.reason);
  const absl::Time now = model.state.now;
  for (const GroupId id : disruption.add) {
    const std::string& group = model.groups[id].spec->name;
    if (auto kept = GroupObjection(group, roll,
                                   disruption.order == Replacement::Order::kTerminateFirst, now))
      return kept;
    // If it failed again, the other groups' nodes would have been bought for nothing.
    if (!roll && std::ssize(disruption.add) > absl::c_count(disruption.add, id) &&
        registry_.LastFailure(group))
      return BackedOff(
          absl::StrCat("group ", group, " has given no working node since it last failed"));
    // A repair takes down nothing that runs, so it does not wait for other groups.
    const bool repairs = disruption.reason == kube::ScaleReason::kUnhealthy;
    // A group's first new node must show that it works before the roll goes on in parallel.
    const bool awaits_proof =
        !proven_.contains(group) &&
        (rolls.contains(group) || (!repairs && proven_.empty() && !rolls.empty()));
    if (roll && (awaits_proof || (!may_roll_ && !repairs))) return Kept{.code = kWaitsItsTurn};
  }
  for (const NodeId node : disruption.remove) {
    for (const PodId pod : model.snapshot->Residents(node)) {
      if (backoffs_.undrainable.pauses().empty()) break;
      const std::string workload = WorkloadOf(model.state.objects.pods[pod]);
      if (const BackoffPause* pause = backoffs_.undrainable.Find(workload, now))
        return BackedOff(absl::StrCat("the last drain of ", workload, " was undone: ", pause->why));
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll::autoscaler
