#include "autoscaler/control/downsizer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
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

std::vector<std::string> NodesRemovedBy(const Plan& plan) {
  std::vector<std::string> nodes;
  for (const ScaleDown& down : plan.scale_downs) nodes.push_back(down.node);
  for (const Replacement& swap : plan.replacements)
    nodes.insert(nodes.end(), swap.remove.begin(), swap.remove.end());
  return nodes;
}

}  // namespace

Downsizer::Downsizer(const GroupRegistry& registry, const LedgerStore& store,
                     const Resizer& resizer, const Replacer& replacer, const Backoff<>& undone,
                     const Guards& guards, const LoopOptions& options)
    : registry_(registry),
      store_(store),
      resizer_(resizer),
      replacer_(replacer),
      undone_(undone),
      guards_(guards),
      options_(options) {}

void Downsizer::Pause(const std::string& group, absl::Time until) {
  absl::Time& paused =
      paused_until_.try_emplace(options_.shrink.delays_are_local ? group : "", until).first->second;
  paused = std::max(paused, until);
}

bool Downsizer::IsPaused(const std::string& group, absl::Time now) const {
  const auto until = paused_until_.find(options_.shrink.delays_are_local ? group : "");
  return until != paused_until_.end() && now < until->second;
}

void Downsizer::NoteScaleUp(const std::string& group, absl::Time now) {
  Pause(group, now + options_.shrink.delay_after_add);
}

void Downsizer::Note(const Drainer::Outcome& outcome, absl::Time now) {
  for (const std::string& group : outcome.deleted)
    Pause(group, now + options_.shrink.delay_after_delete);
  for (const std::string& group : outcome.failed)
    Pause(group, now + options_.shrink.delay_after_failure);
}

// A soft taint holds the time at which a predecessor found the node unneeded.
void Downsizer::TrustSoftTaints(Turn& turn) {
  for (const kube::Node& node : turn.state().objects.nodes) {
    for (const kube::Taint& taint : node.taints) {
      int64_t seconds = 0;
      if (taint.key != kube::kDeletionCandidateTaint || !absl::SimpleAtoi(taint.value, &seconds))
        continue;
      const absl::Time since = std::min(absl::FromUnixSeconds(seconds), turn.now());
      if (turn.now() - since < options_.shrink.candidate_ttl) unneeded_[node.meta.name] = since;
    }
  }
}

bool Downsizer::IsFree(const Scene& scene, NodeId node) const {
  if (scene.group_of[node] == kNone) return false;
  const kube::Node& object = scene.NodeOf(node);
  return undone_.Find(object.meta.name, scene.state.now) == nullptr &&
         !replacer_.Protects(object, scene.groups[scene.group_of[node]].spec->name);
}

ShrinkScope Downsizer::Slice(const Cursor& cursor) const {
  ShrinkScope scope = {ShrinkScope::None, ShrinkScope::None, ShrinkScope::None};
  scope.cursor = cursor;
  scope.slice = kSlice;
  if (!options_.plan.clock) scope.most_seeds = kSeedsInSlice;
  return scope;
}

void Downsizer::FindUnneeded(Turn& turn) {
  const Scene& scene = turn.scene();
  ShrinkScope scope = Slice({});
  scope.slice = kLongestSurvey;
  scope.scale_down = [&](NodeId node) {
    return IsFree(scene, node) && !guards_.Shields(scene, node);
  };
  // Otherwise the choice among equals would wander, and no timer would run out.
  scope.goes_first = [&](NodeId node) { return unneeded_.contains(scene.NodeOf(node).meta.name); };
  const Plan plan = turn.desk().TryShrinking(scope);

  std::map<std::string, absl::Time> unneeded;
  for (const ScaleDown& down : plan.scale_downs)
    unneeded[down.node] = unneeded_.try_emplace(down.node, turn.now()).first->second;
  for (const Kept& kept : plan.kept) {
    if (kept.code == "NotTried" && unneeded_.contains(kept.node))
      unneeded[kept.node] = unneeded_[kept.node];
  }
  unneeded_ = std::move(unneeded);
  empty_.clear();
  for (const auto& [node, since] : unneeded_) {
    if (IsIdle(*scene.snapshot, scene.snapshot->FindNode(node))) empty_.insert(node);
  }
  unremovable_.clear();
  for (const Kept& kept : plan.kept) ++unremovable_[kept.code];
}

void Downsizer::SearchForSavings(Turn& turn) {
  const Scene& scene = turn.scene();
  ShrinkScope scope = Slice(sweep_cursor_);
  scope.consolidate = [&](NodeId node) {
    return IsFree(scene, node) && !guards_.Shields(scene, node) &&
           !unneeded_.contains(scene.NodeOf(node).meta.name);
  };
  const Plan plan = turn.desk().TryShrinking(scope);
  for (const std::string& node : NodesRemovedBy(plan)) {
    prospects_.try_emplace(node, Prospect{turn.now()}).first->second.sweep = sweep_;
  }
  // A cursor that has not moved on has been all the way round.
  single_done_ = single_done_ || plan.cursor.single_node <= sweep_cursor_.single_node;
  multi_done_ = multi_done_ || plan.cursor.multi_node <= sweep_cursor_.multi_node;
  sweep_cursor_ = plan.cursor;
  if (single_done_ && multi_done_) {
    std::erase_if(prospects_, [&](const auto& entry) { return entry.second.sweep != sweep_; });
  }
}

bool Downsizer::HasWaited(Turn& turn, const NodeGroup& group, const std::string& node,
                          absl::Time since) const {
  if (IsPaused(group.name, turn.now())) return false;
  const cloudprovider::GroupOptions options = registry_.OptionsOf(group.name);
  const bool unready = StateOf(*turn.FindNode(node), &group, turn.state(), turn.options()) ==
                       Scene::NodeState::kUnready;
  return turn.now() - since >= (unready ? options.unready_time : options.unneeded_time);
}

Allowance Downsizer::Remaining(const Turn& turn) const {
  const ShrinkOptions& options = options_.shrink;
  Allowance allowance = {{options.max_removals}, {options.max_drains}, {options.max_replacements}};
  if (options.max_replacements_is_percentage) {
    allowance.replacements.most = std::max<int64_t>(
        options.max_replacements * std::ssize(turn.state().objects.nodes) / 100, 1);
  }
  for (const Ledger::Removal& removal : store_.ledger().removals) {
    if (removal.replacement != 0 || removal.phase == Ledger::Removal::Phase::kDeleted) continue;
    ++allowance.removals.used;
    allowance.drains.used += removal.drains ? 1 : 0;
  }
  for (const Ledger::Swap& swap : store_.ledger().replacements)
    allowance.replacements.used += std::ssize(swap.remove);
  return allowance;
}

Plan Downsizer::Choose(Turn& turn, uint64_t epoch) {
  const Allowance allowance = Remaining(turn);
  const std::optional<kube::Selector>& roll = options_.plan.replace.roll;
  std::set<std::string> to_remove, to_save, to_roll;
  for (const NodeGroup& group : turn.state().groups) {
    if (unneeded_.empty() && prospects_.empty() && !roll) break;
    if (registry_.IsShrinkingBackedOff(group.name) || !resizer_.IsSettled(group.name)) continue;
    const bool may_roll =
        roll && allowance.replacements.Admits(1) && !replacer_.HasStoppedRolling(group.name);
    for (const std::string& node : group.members) {
      if (const auto since = unneeded_.find(node); since != unneeded_.end()) {
        if (allowance.removals.Admits(1) && HasWaited(turn, group, node, since->second))
          to_remove.insert(node);
        continue;  // It is not worth upgrading either.
      }
      if (may_roll && kube::Matches(*roll, turn.FindNode(node)->meta.labels)) to_roll.insert(node);
      const auto prospect = prospects_.find(node);
      if (prospect != prospects_.end() && HasWaited(turn, group, node, prospect->second.since))
        to_save.insert(node);
    }
  }
  backlog_ = std::ssize(to_remove) + std::ssize(to_save) > options_.shrink.max_removals;
  // Planning is costly, so look first for a node that the caps would let go.
  if (!allowance.drains.Admits(1))
    std::erase_if(to_remove, [&](const std::string& node) { return !empty_.contains(node); });
  // Many savings need no new node, and those would be found only to be refused.
  if (!allowance.replacements.Admits(1) || !allowance.drains.Admits(1)) to_save.clear();

  std::set<std::string> due = to_remove;
  due.insert(to_save.begin(), to_save.end());
  due.insert(to_roll.begin(), to_roll.end());
  const bool tried = due == last_due_ && epoch == chosen_.epoch &&
                     turn.now() - chosen_.time < options_.shrink.recheck_timeout;
  if (due.empty() || tried) return {};
  last_due_ = std::move(due);
  chosen_ = {epoch, turn.now()};

  const Scene& scene = turn.scene();
  const auto among = [&](const std::set<std::string>& names, bool for_saving) {
    return [&, for_saving](NodeId node) {
      return names.contains(scene.NodeOf(node).meta.name) && IsFree(scene, node) &&
             !(for_saving && guards_.Shields(scene, node));
    };
  };
  ShrinkScope scope = Slice(choice_cursor_);
  scope.scale_down = among(to_remove, /*for_saving=*/true);
  scope.consolidate = among(to_save, /*for_saving=*/true);
  scope.roll = among(to_roll, /*for_saving=*/false);
  scope.allowance = allowance;
  Plan plan = turn.desk().TryShrinking(scope);
  if (plan.cursor.single_node > choice_cursor_.single_node) chosen_ = {};  // There is more to try.
  choice_cursor_ = plan.cursor;
  // Draining first for a saving stakes running pods on a launch, so not on a group that has failed.
  std::erase_if(plan.replacements, [&](const Replacement& swap) {
    return !swap.roll && swap.order == Replacement::Order::kTerminateFirst &&
           std::any_of(swap.add.begin(), swap.add.end(),
                       [&](const ScaleUp& up) { return registry_.LastFailure(up.node_group); });
  });
  std::erase_if(plan.kept, [&](const Kept& kept) { return !to_roll.contains(kept.node); });
  for (const std::string& node : NodesRemovedBy(plan)) {
    unneeded_.erase(node);
    prospects_.erase(node);
  }
  return plan;
}

Plan Downsizer::Decide(Turn& turn, uint64_t epoch) {
  // With many nodes already waiting their turn, finding more is not urgent. Each is checked again
  // before it goes.
  const absl::Duration wait = options_.shrink.unneeded_time;
  const absl::Duration gap =
      backlog_ ? std::min(wait, kLongestRest) : std::min(wait / 10, kLongestSurveyGap);
  const auto is_due = [&](const Stamp& last) {
    return turn.now() - last.time >= (epoch == last.epoch ? kLongestRest : gap);
  };
  if (options_.plan.scale_down.enabled && is_due(surveyed_)) {
    if (surveyed_.time == absl::InfinitePast()) TrustSoftTaints(turn);
    surveyed_ = {epoch, turn.now()};
    FindUnneeded(turn);
  }
  if (options_.plan.replace.consolidate) {
    if (single_done_ && multi_done_ && is_due(sweep_began_)) {
      sweep_began_ = {epoch, turn.now()};
      sweep_cursor_ = {};
      single_done_ = multi_done_ = false;
      ++sweep_;
    }
    if (!single_done_ || !multi_done_) SearchForSavings(turn);
  }
  return Choose(turn, epoch);
}

}  // namespace plimsoll::autoscaler
