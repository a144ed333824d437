#include "autoscaler/control/scale_down_step.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/policy/policy_check.h"
#include "autoscaler/scaledown/utilization.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// A search holds up the next scale-up by no more than this. With no clock, it is a count of nodes.
constexpr absl::Duration kSlice = absl::Milliseconds(200);
constexpr size_t kSeedsInSlice = 32;
// Scale-down cannot resume part-way, and on 5,000 nodes takes a fraction of this.
constexpr absl::Duration kLongestSurvey = absl::Seconds(2);
// Surveys only run the timers, so a tenth of the wait is often enough.
constexpr absl::Duration kLongestSurveyGap = absl::Minutes(1);
// Pods age and pauses end with no change to any object.
constexpr absl::Duration kLongestRest = absl::Minutes(15);

// A boot and a drain take about 3 minutes, at the default time. Short timers shorten it too.
constexpr double kOverlapInUnneededTimes = 0.3;

// The reasons for which scale-down may take the node.
kube::ScaleReasons RemovalReasons(const DisruptionRules& rules, const kube::Node& node,
                                  bool empty) {
  kube::ScaleReasons reasons = rules.DueFor(node);
  reasons.Set(empty ? kube::ScaleReason::kEmpty : kube::ScaleReason::kUnderutilized);
  return reasons;
}

std::vector<std::string> NodesRemovedBy(const Plan& plan) {
  std::vector<std::string> nodes;
  for (const ScaleDown& down : plan.scale_downs) nodes.push_back(down.node);
  for (const Replacement& replacement : plan.replacements)
    nodes.insert(nodes.end(), replacement.remove.begin(), replacement.remove.end());
  return nodes;
}

}  // namespace

ScaleDownStep::ScaleDownStep(const GroupRegistry& registry, const LedgerStore& store,
                             const Resizer& resizer, const Replacer& replacer,
                             const Backoffs& backoffs, const ThrashGuard& thrash_guard,
                             const DisruptionGuard& disruption, const LoopOptions& options)
    : registry_(registry),
      store_(store),
      resizer_(resizer),
      replacer_(replacer),
      backoffs_(backoffs),
      thrash_guard_(thrash_guard),
      disruption_(disruption),
      options_(options) {}

void ScaleDownStep::Pause(const std::string& group, absl::Time until) {
  absl::Time& paused =
      paused_until_.try_emplace(options_.disruption.delays_are_local ? group : "", until)
          .first->second;
  paused = std::max(paused, until);
}

bool ScaleDownStep::IsPaused(const std::string& group, absl::Time now) const {
  const auto until = paused_until_.find(options_.disruption.delays_are_local ? group : "");
  return until != paused_until_.end() && now < until->second;
}

void ScaleDownStep::NoteScaleUp(const std::string& group, absl::Time now) {
  Pause(group, now + options_.disruption.delay_after_add);
}

void ScaleDownStep::GiveBack(std::set<std::string> nodes) { to_give_back_ = std::move(nodes); }

void ScaleDownStep::Note(const Drainer::Outcome& outcome, absl::Time now) {
  for (const std::string& group : outcome.deleted)
    Pause(group, now + options_.disruption.delay_after_delete);
  for (const std::string& group : outcome.failed)
    Pause(group, now + options_.disruption.delay_after_failure);
}

// A soft taint holds the time at which a predecessor found the node unneeded.
void ScaleDownStep::TrustSoftTaints(PlanningSession& session) {
  for (const kube::Node& node : session.state().objects.nodes) {
    for (const kube::Taint& taint : node.taints) {
      int64_t seconds = 0;
      if (taint.key != kube::kDeletionCandidateTaint || !absl::SimpleAtoi(taint.value, &seconds))
        continue;
      const absl::Time since = std::min(absl::FromUnixSeconds(seconds), session.now());
      if (session.now() - since < options_.disruption.candidate_ttl)
        unneeded_[node.meta.name] = since;
    }
  }
}

bool ScaleDownStep::IsFree(const ClusterModel& model, NodeId node) const {
  if (model.group_of[node] == kNone) return false;
  const kube::Node& object = model.NodeOf(node);
  return backoffs_.nodes.Find(object.meta.name, model.state.now) == nullptr &&
         !replacer_.Protects(object, model.groups[model.group_of[node]].spec->name);
}

DisruptionScope ScaleDownStep::Slice(const Cursor& cursor) const {
  DisruptionScope scope = {DisruptionScope::None, DisruptionScope::None, DisruptionScope::None};
  scope.cursor = cursor;
  scope.slice = kSlice;
  scope.steps_stand_alone = true;
  scope.overlap = options_.disruption.unneeded_time * kOverlapInUnneededTimes;
  if (!options_.plan.clock) scope.most_seeds = kSeedsInSlice;
  return scope;
}

// A node's wait starts that long before its policy lets it go, so that a short window is of use.
// One that is held for longer is not unneeded, and loses its soft taint at once.
void ScaleDownStep::FollowPolicies(PlanningSession& session) {
  const DisruptionRules& rules = session.rules();
  if (rules.policies().empty()) return;
  const absl::Duration wait = options_.disruption.unneeded_time;
  if (session.now() >= next_release_) surveyed_.epoch = sweep_began_.epoch = 0;
  next_release_ = rules.NextRelease(session.now() + wait) - wait;
  const PolicyCheck soon(rules, session.in_flight(), wait);
  const size_t held = std::erase_if(unneeded_, [&](const auto& entry) {
    const kube::Node* node = session.FindNode(entry.first);
    return node != nullptr &&
           !soon.AdmitsAny(*node, RemovalReasons(rules, *node, empty_.contains(entry.first)));
  });
  if (held > 0) surveyed_.epoch = 0;
}

void ScaleDownStep::FindUnneeded(PlanningSession& session) {
  const ClusterModel& model = session.model();
  DisruptionScope scope = Slice({});
  scope.slice = kLongestSurvey;
  scope.lookahead = options_.disruption.unneeded_time;
  scope.scale_down = [&](NodeId node) {
    return IsFree(model, node) && !thrash_guard_.Protects(model, node);
  };
  // Otherwise the choice among equals would wander, and no timer would run out.
  scope.goes_first = [&](NodeId node) { return unneeded_.contains(model.NodeOf(node).meta.name); };
  const Plan plan = session.TryDisruptions(scope);

  std::map<std::string, absl::Time> unneeded;
  for (const ScaleDown& down : plan.scale_downs)
    unneeded[down.node] = unneeded_.try_emplace(down.node, session.now()).first->second;
  for (const Kept& kept : plan.kept) {
    if (kept.code == "NotTried" && unneeded_.contains(kept.node))
      unneeded[kept.node] = unneeded_[kept.node];
  }
  unneeded_ = std::move(unneeded);
  empty_.clear();
  for (const auto& [node, since] : unneeded_) {
    if (IsIdle(*model.snapshot, model.snapshot->FindNode(node))) empty_.insert(node);
  }
  unremovable_.clear();
  for (const Kept& kept : plan.kept) ++unremovable_[kept.code];
}

void ScaleDownStep::SearchForSavings(PlanningSession& session) {
  const ClusterModel& model = session.model();
  DisruptionScope scope = Slice(sweep_cursor_);
  scope.lookahead = options_.disruption.unneeded_time;
  scope.consolidate = [&](NodeId node) {
    return IsFree(model, node) && !thrash_guard_.Protects(model, node) &&
           !unneeded_.contains(model.NodeOf(node).meta.name);
  };
  const Plan plan = session.TryDisruptions(scope);
  for (const std::string& node : NodesRemovedBy(plan)) {
    candidates_.try_emplace(node, Candidate{session.now()}).first->second.sweep = sweep_;
  }
  // A cursor that has not moved on has been all the way round.
  single_done_ = single_done_ || plan.cursor.single_node <= sweep_cursor_.single_node;
  multi_done_ = multi_done_ || plan.cursor.multi_node <= sweep_cursor_.multi_node;
  sweep_cursor_ = plan.cursor;
  if (single_done_ && multi_done_) {
    std::erase_if(candidates_, [&](const auto& entry) { return entry.second.sweep != sweep_; });
  }
}

bool ScaleDownStep::HasWaited(PlanningSession& session, const NodeGroup& group,
                              const std::string& node, absl::Time since) const {
  if (to_give_back_.contains(node) && empty_.contains(node)) return true;
  if (IsPaused(group.name, session.now())) return false;
  const cloudprovider::GroupOptions options = registry_.OptionsOf(group.name);
  const bool unready = StateOf(*session.FindNode(node), &group, session.state(),
                               session.options()) == NodeState::kUnready;
  return session.now() - since >= (unready ? options.unready_time : options.unneeded_time);
}

Allowance ScaleDownStep::Remaining(const PlanningSession& session) const {
  const DisruptionOptions& options = options_.disruption;
  Allowance allowance = {{options.max_removals}, {options.max_drains}, {options.max_replacements}};
  if (options.max_replacements_is_percentage) {
    allowance.replacements.most = std::max<int64_t>(
        options.max_replacements * std::ssize(session.state().objects.nodes) / 100, 1);
  }
  for (const Ledger::Removal& removal : store_.ledger().removals) {
    if (removal.replacement != 0 || removal.phase == Ledger::Removal::Phase::kDeleted) continue;
    ++allowance.removals.used;
    allowance.drains.used += removal.drains ? 1 : 0;
  }
  for (const Ledger::ReplacementRecord& replacement : store_.ledger().replacements)
    allowance.replacements.used += std::ssize(replacement.remove);
  return allowance;
}

ScaleDownStep::Due ScaleDownStep::FindDue(PlanningSession& session, const Allowance& allowance) {
  const DisruptionRules& rules = session.rules();
  const bool roll = rules.AnyRoll();
  const PolicyCheck policies(rules, session.in_flight());
  Due due;
  for (const NodeGroup& group : session.state().groups) {
    if (unneeded_.empty() && candidates_.empty() && !roll) break;
    if (registry_.IsShrinkingBackedOff(group.name) || !resizer_.IsSettled(group.name) ||
        !resizer_.CanDelete(group.name))
      continue;
    const bool by_label = !replacer_.HasStoppedRolling(group.name);
    const bool new_ones_match =
        !group.node_template || rules.RollMatching(group.node_template->meta.labels) != nullptr;
    const bool may_launch =
        allowance.replacements.Admits(1) && !replacer_.HasUnusableNode(group.name);
    for (const std::string& node : group.members) {
      if (!roll && !unneeded_.contains(node) && !candidates_.contains(node)) continue;
      const kube::Node& object = *session.FindNode(node);
      if (const auto since = unneeded_.find(node); since != unneeded_.end()) {
        if (!allowance.removals.Admits(1)) continue;
        if (HasWaited(session, group, node, since->second)) {
          if (policies.AdmitsAny(object, RemovalReasons(rules, object, empty_.contains(node))))
            due.to_remove.insert(node);
        } else if (policies.AdmitsAny(object, rules.DueFor(object, by_label && !new_ones_match))) {
          // It is not worth upgrading, and its removal is then part of the roll, which has no
          // pauses.
          due.to_remove.insert(node);
          due.only_if_due.insert(node);
        }
        continue;
      }
      if (may_launch && policies.AdmitsAny(object, rules.DueFor(object, by_label)))
        due.to_roll.insert(node);
      const auto candidate = candidates_.find(node);
      if (candidate != candidates_.end() &&
          HasWaited(session, group, node, candidate->second.since) &&
          !policies.HoldOn({&object}, kube::ScaleReason::kUnderutilized))
        due.to_consolidate.insert(node);
    }
  }
  backlog_ =
      std::ssize(due.to_remove) + std::ssize(due.to_consolidate) > options_.disruption.max_removals;
  // Planning is costly, so look first for a node that the caps would let go.
  const bool may_drain = allowance.drains.Admits(1) && disruption_.MayDrain();
  if (!may_drain)
    std::erase_if(due.to_remove, [&](const std::string& node) { return !empty_.contains(node); });
  // Many savings need no new node, and those would be found only to be refused.
  if (!allowance.replacements.Admits(1) || !may_drain) due.to_consolidate.clear();
  return due;
}

Plan ScaleDownStep::Choose(PlanningSession& session, uint64_t epoch) {
  Allowance allowance = Remaining(session);
  const Due due = FindDue(session, allowance);
  const bool tried = due == last_due_ && epoch == chosen_.epoch &&
                     session.now() - chosen_.time < options_.disruption.recheck_timeout;
  if (due == Due() || tried) return {};
  last_due_ = due;
  chosen_ = {epoch, session.now()};
  if (!disruption_.MayDrain()) allowance.drains.most = 0;

  const ClusterModel& model = session.model();
  const auto among = [&](const std::set<std::string>& names, bool for_saving) {
    return [&, for_saving](NodeId node) {
      return names.contains(model.NodeOf(node).meta.name) && IsFree(model, node) &&
             !(for_saving && thrash_guard_.Protects(model, node));
    };
  };
  DisruptionScope scope = Slice(choice_cursor_);
  scope.scale_down = among(due.to_remove, /*for_saving=*/true);
  scope.consolidate = among(due.to_consolidate, /*for_saving=*/true);
  scope.roll = among(due.to_roll, /*for_saving=*/false);
  scope.only_if_due = among(due.only_if_due, /*for_saving=*/false);
  scope.allowance = allowance;
  std::set<std::string> rolls;
  for (const Ledger::ReplacementRecord& replacement : store_.ledger().replacements) {
    if (replacement.IsRoll() && !replacement.add.empty())
      rolls.insert(replacement.add.front().group);
  }
  scope.objection = [&](const Disruption& disruption) {
    std::optional<Kept> kept = disruption_.Objection(model, disruption, rolls);
    if (kube::IsRoll(disruption.reason) && !kept)
      rolls.insert(model.groups[disruption.add.front()].spec->name);
    return kept;
  };
  Plan plan = session.TryDisruptions(scope);
  if (plan.cursor.single_node > choice_cursor_.single_node) chosen_ = {};  // There is more to try.
  choice_cursor_ = plan.cursor;
  std::erase_if(plan.kept, [&](const Kept& kept) { return !due.to_roll.contains(kept.node); });
  for (const std::string& node : NodesRemovedBy(plan)) {
    unneeded_.erase(node);
    candidates_.erase(node);
  }
  return plan;
}

Plan ScaleDownStep::Decide(PlanningSession& session, uint64_t epoch) {
  FollowPolicies(session);
  // With many nodes already waiting their turn, finding more is not urgent. Each is checked again
  // before it goes.
  const absl::Duration wait = options_.disruption.unneeded_time;
  absl::Duration gap =
      backlog_ ? std::min(wait, kLongestRest) : std::min(wait / 10, kLongestSurveyGap);
  if (absl::c_any_of(to_give_back_,
                     [&](const std::string& node) { return !unneeded_.contains(node); }))
    gap = absl::ZeroDuration();
  const auto is_due = [&](const Stamp& last) {
    return session.now() - last.time >= (epoch == last.epoch ? kLongestRest : gap);
  };
  if (options_.plan.scale_down.enabled && is_due(surveyed_)) {
    if (surveyed_.time == absl::InfinitePast()) TrustSoftTaints(session);
    surveyed_ = {epoch, session.now()};
    FindUnneeded(session);
  }
  if (!session.rules().AnyConsolidation()) {
    candidates_.clear();
  } else {
    if (single_done_ && multi_done_ && is_due(sweep_began_)) {
      sweep_began_ = {epoch, session.now()};
      sweep_cursor_ = {};
      single_done_ = multi_done_ = false;
      ++sweep_;
    }
    if (!single_done_ || !multi_done_) SearchForSavings(session);
  }
  return Choose(session, epoch);
}

}  // namespace plimsoll::autoscaler
