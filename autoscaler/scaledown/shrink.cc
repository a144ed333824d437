#include "autoscaler/scaledown/shrink.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "autoscaler/scaledown/consolidate.h"
#include "autoscaler/scaledown/covers.h"
#include "autoscaler/scaledown/drain_replay.h"
#include "autoscaler/scaledown/drain_rules.h"
#include "autoscaler/scaledown/mover.h"
#include "autoscaler/scaledown/timer.h"
#include "autoscaler/scaledown/utilization.h"
#include "kube/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// A swap may split a node into several, but a plan that doubles the cluster has gone far enough.
constexpr int64_t kNewNodesPerNode = 2;
constexpr int64_t kNewNodesAnyway = 64;

class Shrinker {
 public:
  Shrinker(const Scene& scene, const Limits& limits, const ShrinkScope& scope, Draft& draft,
           Plan& plan)
      : scene_(scene),
        options_(scene.options),
        scope_(scope),
        allowance_(scope.allowance),
        draft_(draft),
        plan_(plan),
        budgets_(scene, draft),
        drain_rules_(scene, budgets_),
        dependents_(*scene.snapshot),
        rules_({scene, limits, budgets_, dependents_, BacklogOf(scene, draft), scope.overlap}),
        mover_(rules_, draft),
        timer_(options_.clock, std::min(options_.scale_down.timeout, scope.slice)),
        nodes_(draft.registered_count()) {}

  // An old node that is not needed is not worth upgrading, and an upgrade has first call on the
  // budgets.
  void Run() {
    Survey();
    ScaleDown(/*rolled=*/true);
    Roll();
    ScaleDown(/*rolled=*/false);
    if (options_.replace.consolidate) Save();
    std::sort(plan_.scale_downs.begin(), plan_.scale_downs.end(),
              [](const auto& a, const auto& b) { return a.node < b.node; });
    ListKept();
  }

 private:
  struct Node {
    Utilization utilization;
    bool low = false;
    bool to_roll = false;
    bool to_save = false;
    bool drainable = false;
    bool unneeded = false;  // A candidate for scale-down.
    std::optional<Kept> kept;
  };

  const Scene::Group& GroupOf(NodeId node) const { return scene_.groups[scene_.group_of[node]]; }
  void Keep(NodeId node, const char* code, std::string message) {
    nodes_[node].kept = Kept{.code = code, .message = std::move(message)};
  }

  void Survey() {
    std::vector<std::pair<NodeId, bool>> subjects;  // With whether scale-down may take it.
    size_t pods = 0;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      Node& node = nodes_[id];
      node.to_roll = options_.replace.roll && scope_.roll(id) &&
                     kube::Matches(*options_.replace.roll, scene_.NodeOf(id).meta.labels);
      node.to_save = options_.replace.consolidate && scope_.consolidate(id);
      const bool in_scope = scope_.scale_down(id);
      if (!in_scope && !node.to_roll && !node.to_save) continue;
      subjects.emplace_back(id, in_scope);
      pods += scene_.snapshot->Residents(id).size();
    }
    ParallelFor(subjects.size(), ThreadsFor(pods, options_.threads),
                [&](size_t i, int) { Examine(subjects[i].first, subjects[i].second); });
  }

  void Examine(NodeId id, bool in_scope) {
    Node& node = nodes_[id];
    const Utilization& use = node.utilization = UtilizationOf(scene_, draft_, id);
    node.low = in_scope && use.IsLow();
    if (!node.low && !node.to_roll && !node.to_save && id != scope_.explain) return;
    if (draft_.IsRemoved(id)) return Keep(id, "BeingRemoved", "it is already being removed");
    node.kept = drain_rules_.Blocker(id);
    node.drainable = !node.kept;
    if (!node.drainable || !node.low) return;
    if (!options_.scale_down.enabled) {
      Keep(id, "ScaleDownDisabled", "--scale-down-enabled is off");
    } else if (use.with_arrivals > use.threshold) {
      Keep(id, "NeededByPendingPods", "pending pods will take it above the utilisation threshold");
    } else {
      node.unneeded = true;
    }
  }

  // Those with least to move for their price go first, which frees most for the room there is.
  std::vector<NodeId> Candidates(bool rolled) const {
    std::vector<std::tuple<bool, bool, double, double, NodeId>> keys;
    std::vector<PodId> pods;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (!nodes_[id].unneeded || nodes_[id].to_roll != rolled || draft_.IsRemoved(id)) continue;
      pods.clear();
      mover_.AppendDisplaced(id, pods);
      double bulk = 0;
      for (const PodId pod : pods)
        bulk += static_cast<double>(scene_.snapshot->ShapeOf(pod).Bulk() + 1);
      const double price = scene_.node_prices[id].per_hour;
      // A node that takes no pods is no use to the others.
      keys.emplace_back(scene_.TakesPods(id), bulk > 0 && !scope_.goes_first(id), bulk / price,
                        -price, id);
    }
    std::sort(keys.begin(), keys.end());
    std::vector<NodeId> order;
    for (const auto& key : keys) order.push_back(std::get<NodeId>(key));
    return order;
  }

  void ScaleDown(bool rolled) {
    timer_.Start();
    std::vector<NodeId> over_budget;
    for (const NodeId node : Candidates(rolled)) {
      if (TryRemoving(node, Pace::kTogether) == Outcome::kOverBudget) over_budget.push_back(node);
    }
    // A node that drains one pod at a time has its budgets to itself, so these go last.
    for (const NodeId node : over_budget) TryRemoving(node, Pace::kOneByOne);
    timer_.Stop();
  }

  enum class Outcome : uint8_t { kDone, kOverBudget };

  Outcome TryRemoving(NodeId node, Pace pace) {
    if (draft_.IsRemoved(node)) return Outcome::kDone;
    if (timer_.Expired()) {
      plan_.truncated = true;
      Keep(node, "NotTried", "the search ran out of time");
      return Outcome::kDone;
    }
    Swap swap = {{node}};
    const Scene::Group& group = GroupOf(node);
    if (group.spec->zero_or_max) {
      swap.remove = group.members;
      std::erase_if(swap.remove, [&](NodeId member) { return draft_.IsRemoved(member); });
      const auto busy = std::find_if(swap.remove.begin(), swap.remove.end(),
                                     [&](NodeId member) { return !nodes_[member].unneeded; });
      if (busy != swap.remove.end() || group.spec->upcoming > 0) {
        Keep(node, "ZeroOrMax",
             absl::StrCat("group ", group.spec->name, " goes whole or not at all, and ",
                          busy != swap.remove.end() ? scene_.NodeOf(*busy).meta.name + " must stay"
                                                    : "is still growing"));
        return Outcome::kDone;
      }
    }
    if (!allowance_.Admits(swap, mover_.BusyNodes(swap))) return Outcome::kDone;
    const std::optional<Snag> snag = mover_.Make(swap, pace);
    if (!snag) {
      allowance_.Take(swap, mover_.BusyNodes(swap));
      Record(swap, /*roll=*/false);
      return Outcome::kDone;
    }
    nodes_[node].kept = mover_.Describe(*snag, node);
    return std::holds_alternative<Overdraft>(*snag) ? Outcome::kOverBudget : Outcome::kDone;
  }

  // In a group that picks variants: the node's own, unless that is what is being rolled.
  TemplateId LikeForLike(NodeId node) const {
    const TemplateId own = GroupOf(node).variant_kinds[scene_.variant_of[node]];
    return own == kNone || WouldBeRolled(scene_, own) ? kNone : own;
  }

  void TryRolling(NodeId id, Swap& swap) {
    Fork fork(draft_);
    if (const std::optional<Snag> snag = mover_.Make(swap)) {
      nodes_[id].kept = mover_.Describe(*snag, id);
    } else if (auto objection =
                   scope_.objection ? scope_.objection(swap, /*roll=*/true) : std::nullopt) {
      nodes_[id].kept = std::move(objection);
    } else {
      fork.Commit();
      allowance_.Take(swap, 0);
      Record(swap, /*roll=*/true);
    }
  }

  void Roll() {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (!nodes_[id].to_roll || !nodes_[id].drainable || draft_.IsRemoved(id)) continue;
      const NodeGroup& group = *GroupOf(id).spec;
      Swap swap = {{id}, {scene_.group_of[id]}};
      if (GroupOf(id).picks) swap.picked = LikeForLike(id);
      if (!allowance_.Admits(swap, 0)) return;
      if (!group.node_template) {
        Keep(id, "NoTemplate", "its group has no template");
      } else if (WouldBeRolled(scene_, swap.picked == kNone ? GroupOf(id).kind : swap.picked)) {
        Keep(id, "TemplateMatches", "a new node of its group would match --roll-nodes too");
      } else if (group.zero_or_max) {
        Keep(id, "ZeroOrMax", "its group cannot be resized by one node");
      } else if (!group.backoff.empty()) {
        Keep(id, "Backoff", group.backoff);
      } else {
        TryRolling(id, swap);
      }
    }
  }

  void Save() {
    std::vector<NodeId> candidates;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (nodes_[id].to_save && nodes_[id].drainable && !draft_.IsRemoved(id) &&
          !GroupOf(id).spec->zero_or_max)
        candidates.push_back(id);
    }
    if (candidates.empty()) return;
    Consolidation consolidation = Consolidate(candidates, scope_, allowance_, mover_);
    for (const Swap& swap : consolidation.swaps) Record(swap, /*roll=*/false);
    for (const auto& [node, obstacle] : consolidation.obstacles) {
      // Having no place for its pods would not keep a node that could be swapped.
      std::optional<Kept>& kept = nodes_[node].kept;
      if (nodes_[node].to_roll || (kept ? kept->code != "NoPlaceForPod" : node != scope_.explain))
        continue;
      kept = mover_.Describe(obstacle, node);
    }
    plan_.truncated = plan_.truncated || consolidation.truncated;
    plan_.cursor = std::move(consolidation.cursor);
  }

  void Record(const Swap& swap, bool roll) {
    if (swap.add.empty()) {
      for (const NodeId node : swap.remove) {
        plan_.scale_downs.push_back({scene_.NodeOf(node).meta.name, GroupOf(node).spec->name});
      }
      return;
    }
    Replacement replacement = {.order = swap.order, .roll = roll};
    for (const NodeId node : swap.remove)
      replacement.remove.push_back(scene_.NodeOf(node).meta.name);
    std::map<GroupId, int32_t> counts;
    for (const GroupId group : swap.add) ++counts[group];
    for (const auto& [group, count] : counts)
      replacement.add.push_back({scene_.groups[group].spec->name, count});
    plan_.replacements.push_back(std::move(replacement));
  }

  // For a node that no rule keeps, but that is too busy to be a candidate.
  void KeepBusy(NodeId id) {
    const Utilization& use = nodes_[id].utilization;
    std::string message =
        absl::StrFormat("its pods request %.0f%% of it, above the threshold of %.0f%%",
                        100 * use.now, 100 * use.threshold);
    if (!options_.replace.consolidate) return Keep(id, "AboveThreshold", std::move(message));
    Keep(id, "NoSaving", message + ", and no cheaper nodes would take them");
  }

  void ListKept() {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      Node& node = nodes_[id];
      if (id == scope_.explain && !draft_.IsRemoved(id) && !node.kept) KeepBusy(id);
      const bool notable = !draft_.IsRemoved(id) && (node.low || node.to_roll);
      if (!node.kept || (!notable && id != scope_.explain)) continue;
      node.kept->node = scene_.NodeOf(id).meta.name;
      plan_.kept.push_back(*std::move(node.kept));
    }
  }

  const Scene& scene_;
  const PlanOptions& options_;
  const ShrinkScope& scope_;
  Allowance allowance_;
  Draft& draft_;
  Plan& plan_;
  const Budgets budgets_;
  const DrainRules drain_rules_;
  const Dependents dependents_;
  const Rules rules_;
  Mover mover_;
  Timer timer_;
  std::vector<Node> nodes_;
};

}  // namespace

int64_t MostNodesReplaced(const Scene& scene) {
  const ReplaceOptions& options = scene.options.replace;
  if (!options.consolidate && !options.roll) return 0;
  return kNewNodesPerNode * std::ssize(scene.group_of) + kNewNodesAnyway;
}

void RemoveNodes(const Scene& scene, const Limits& limits, const ShrinkScope& scope, Draft& draft,
                 Plan& plan) {
  Shrinker(scene, limits, scope, draft, plan).Run();
}

}  // namespace plimsoll::autoscaler
