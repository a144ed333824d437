#include "autoscaler/control/roll_watcher.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/policy_ledger.h"
#include "autoscaler/policy/policy_check.h"
#include "autoscaler/policy/windows.h"
#include "base/lookup.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

using kube::ScaleReason;
using Names = std::set<std::string>;
using Status = kube::DisruptionPolicy::Status;

struct Wait {
  std::string code;
  std::string message;
};

// One cycle's view of every roll.
class Survey {
 public:
  Survey(PlanningSession& session, const Ledger& ledger, const Names& dead_nodes,
         const DisruptionGuard::Stops& stops)
      : session_(session),
        rules_(session.rules()),
        ledger_(ledger),
        stops_(stops),
        in_flight_(ForBudgets(session, ledger, dead_nodes)),
        check_(rules_, in_flight_),
        gone_(dead_nodes) {
    for (const InFlight::UnderWay& each : in_flight_.under_way) under_way_.insert(each.node);
    for (const Ledger::Removal& removal : ledger.removals) {
      if (removal.phase == Ledger::Removal::Phase::kDeleted) gone_.insert(removal.node);
    }
    for (const NodeGroup& group : session.state().groups) {
      for (const std::string& member : group.members) groups_[member] = group.name;
    }
  }

  // A node is done when its step has ended, which may be well after it has gone.
  bool IsDone(const std::string& node) const {
    return !under_way_.contains(node) &&
           (session_.FindNode(node) == nullptr || gone_.contains(node));
  }
  bool IsUnderWay(const std::string& node) const { return under_way_.contains(node); }

  // Adds to `outdated` the nodes that are due or being rolled.
  RollStatus OfPolicy(DisruptionRules::PolicyId id, Names& outdated, Wait& wait) const {
    const DisruptionRules::Policy& policy = rules_.policies()[id];
    const kube::DisruptionPolicy& spec = *policy.spec;
    RollStatus roll = {.policy = {.name = spec.meta.name,
                                  .uid = spec.meta.uid,
                                  .generation = spec.meta.generation},
                       .valid = spec.problem.empty(),
                       .paused = spec.paused,
                       .stored = spec.status};
    std::vector<const kube::Node*> due;
    kube::ScaleReasons reasons;
    for (const kube::Node* node : policy.nodes) {
      // --roll-nodes is bound by the policy too, so its nodes count here.
      const kube::ScaleReasons own = rules_.DueFor(*node);
      if (!own.Any() || !Note(*node, outdated, due)) continue;
      reasons.Add(own);
    }
    roll.now = {.selected = std::ssize(policy.nodes),
                .due = std::ssize(due),
                .under_way = check_.UnderWay(id),
                .allowed = Allowed(id, reasons.Any() ? reasons : ReasonsOf(spec))};
    if (const absl::Time next = NextWindow(spec, rules_.now()); next != absl::InfiniteFuture())
      roll.now.next_window = next;
    wait = WaitOf(due, outdated);
    return roll;
  }

  RollStatus OfFlag(const kube::Selector& selector, Names& outdated, Wait& wait) const {
    std::vector<const kube::Node*> due;
    for (const kube::Node& node : session_.state().objects.nodes) {
      if (kube::Matches(selector, node.meta.labels)) Note(node, outdated, due);
    }
    wait = WaitOf(due, outdated);
    return {.now = {.due = std::ssize(due), .under_way = std::ssize(outdated) - std::ssize(due)}};
  }

 private:
  static InFlight ForBudgets(PlanningSession& session, const Ledger& ledger,
                             const Names& dead_nodes) {
    InFlight in_flight;
    AddForBudgets(session, ledger, dead_nodes, in_flight);
    return in_flight;
  }

  // What `allowed` speaks of while no node is due.
  static kube::ScaleReasons ReasonsOf(const kube::DisruptionPolicy& policy) {
    const kube::DisruptionPolicy::Replace& replace = policy.replace;
    kube::ScaleReasons reasons;
    reasons.Set(ScaleReason::kDrifted, replace.matching || replace.created_before);
    reasons.Set(ScaleReason::kExpired, replace.older_than.has_value());
    reasons.Set(ScaleReason::kUnhealthy, replace.unhealthy_for.has_value());
    return reasons.Any() ? reasons : kube::ScaleReasons::All();
  }

  // Returns whether the node is still there.
  bool Note(const kube::Node& node, Names& outdated, std::vector<const kube::Node*>& due) const {
    if (IsDone(node.meta.name)) return false;
    outdated.insert(node.meta.name);
    if (!IsUnderWay(node.meta.name)) due.push_back(&node);
    return true;
  }

  int64_t Allowed(DisruptionRules::PolicyId id, kube::ScaleReasons reasons) const {
    int64_t most = 0;
    for (const ScaleReason reason : kube::kDisruptionReasons) {
      if (reasons.Has(reason) && !rules_.HoldOnAll(rules_.policies()[id], reason))
        most = std::max(most, check_.Room(id, reason));
    }
    return most;
  }

  // The hold that ends soonest, if each of the nodes has one for each reason that it is due for.
  std::optional<Hold> HoldOnEach(const std::vector<const kube::Node*>& due) const {
    std::optional<Hold> soonest;
    for (const kube::Node* node : due) {
      const kube::ScaleReasons reasons = rules_.DueFor(*node);
      for (const ScaleReason reason : kRollReasons) {
        if (!reasons.Has(reason)) continue;
        const std::optional<Hold> hold = check_.HoldOn({node}, reason);
        if (!hold) return std::nullopt;
        if (!soonest || hold->until < soonest->until) soonest = hold;
      }
    }
    return soonest;
  }

  Wait WaitOf(const std::vector<const kube::Node*>& due, const Names& outdated) const {
    if (outdated.empty()) return {};
    const std::optional<Hold> hold = HoldOnEach(due);
    if (hold && (hold->kind != Hold::Kind::kBudget || due.size() == outdated.size()))
      return {hold->Code(), hold->Describe().message};
    for (const std::string& node : outdated) {
      const std::string_view group = FindOr(groups_, node);
      if (const Names* codes = FindOrNull(stops_, std::string(group));
          codes != nullptr && !codes->empty())
        return {*codes->begin(), absl::StrCat("the roll of group ", Printable(group),
                                              " has stopped, and its events say why")};
    }
    for (const Ledger::ReplacementRecord& step : ledger_.replacements) {
      if (step.phase <= Ledger::ReplacementRecord::Phase::kBooting &&
          outdated.contains(step.remove.front()))
        return {"NewNode",
                "the node that replaces " + step.remove.front() + " is not ready for its pods yet"};
    }
    for (const std::string& node : outdated) {
      if (IsUnderWay(node))
        return {"Drain", absl::StrCat("node ", node, " is being drained and deleted")};
    }
    if (absl::c_none_of(outdated, [&](const std::string& node) { return groups_.contains(node); }))
      return {"Unmanaged", absl::StrCat("node ", *outdated.begin(), " is in no node group")};
    return {"OtherSteps", "scale-ups, other disruptions and back-offs go first"};
  }

  PlanningSession& session_;
  const DisruptionRules& rules_;
  const Ledger& ledger_;
  const DisruptionGuard::Stops& stops_;
  const InFlight in_flight_;
  const PolicyCheck check_;
  Names gone_;
  std::set<std::string_view> under_way_;
  absl::flat_hash_map<std::string_view, std::string_view> groups_;  // By member.
};

std::vector<kube::Condition> ConditionsOf(const RollStatus& roll, const std::string& problem,
                                          const Wait& wait) {
  const Status& status = roll.now;
  const bool moving = wait.code == "NewNode" || wait.code == "Drain";
  std::vector<kube::Condition> conditions = {
      roll.valid
          ? kube::Condition{"Valid", "True", "Valid", "The policy is valid"}
          : kube::Condition{"Valid", "False", "Invalid", "The policy counts as paused: " + problem},
      {"Progressing", moving ? "True" : "False", wait.code.empty() ? "NothingDue" : wait.code,
       wait.code.empty() ? "No node is due"
                         : absl::StrCat(status.done, " done, ", status.under_way, " under way, ",
                                        status.due, " due: ", wait.message)}};
  if (roll.valid && status.selected == 0)
    conditions.front() = {"Valid", "True", "SelectsNothing",
                          "The policy is valid, and selects no node"};
  for (kube::Condition& condition : conditions)
    condition.observed_generation = roll.policy.generation;
  return conditions;
}

// Returns whether the roll has just ended.
bool CountDone(const Survey& survey, const Names& before, Names& outdated, Ledger::Roll& progress) {
  if (progress.finished && !outdated.empty()) progress = {};
  for (const std::string& node : before) {
    if (survey.IsDone(node)) ++progress.done;
    if (survey.IsUnderWay(node)) outdated.insert(node);  // Its Node may have gone first.
  }
  return !std::exchange(progress.finished, outdated.empty()) && outdated.empty() &&
         progress.done > 0;
}

}  // namespace

std::vector<RollStatus> RollWatcher::Observe(PlanningSession& session, Ledger& ledger,
                                             const Names& dead_nodes,
                                             const DisruptionGuard::Stops& stops,
                                             Cluster& cluster) {
  const DisruptionRules& rules = session.rules();
  const std::optional<kube::Selector>& flag = session.options().replace.roll;
  auto outdated_before = std::exchange(outdated_, {});
  auto progress_before = std::exchange(ledger.rolls, {});
  auto problems_before = std::exchange(problems_, {});
  std::vector<RollStatus> rolls;
  if (rules.policies().empty() && !flag) return rolls;

  const Survey survey(session, ledger, dead_nodes, stops);
  for (DisruptionRules::PolicyId id = 0; id < rules.policies().size() + (flag ? 1 : 0); ++id) {
    const bool is_flag = id == rules.policies().size();
    Names outdated;
    Wait wait;
    RollStatus& roll = rolls.emplace_back(is_flag ? survey.OfFlag(*flag, outdated, wait)
                                                  : survey.OfPolicy(id, outdated, wait));
    const std::string& name = roll.policy.name;
    const std::string subject = is_flag ? "--roll-nodes" : "DisruptionPolicy " + Printable(name);

    Ledger::Roll progress = FindOr(progress_before, name, {.finished = true});
    // An invalid policy may have lost the rules that made its nodes due.
    if (roll.valid && CountDone(survey, outdated_before[name], outdated, progress)) {
      cluster.Record({.reason = "RollFinished",
                      .message = absl::StrCat(subject, " has no node due, after ",
                                              Count(progress.done, "node"))});
    }
    if (progress.done > 0 || !progress.finished) ledger.rolls[name] = progress;
    outdated_[name] = std::move(outdated);

    const std::string problem = is_flag ? "" : rules.policies()[id].spec->problem;
    if ((problems_[name] = problem) != problems_before[name] && !problem.empty()) {
      cluster.Record({.reason = "DisruptionPolicyInvalid",
                      .message = absl::StrCat(subject, " pauses its nodes: ", problem),
                      .warning = true});
    }
    roll.now.done = progress.done;
    roll.now.waiting_for = wait.code;
    roll.now.conditions = ConditionsOf(roll, problem, wait);
  }
  return rolls;
}

}  // namespace plimsoll::autoscaler
