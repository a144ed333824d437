#include "autoscaler/scaledown/disruption_planner.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scaledown/consolidation.h"
#include "autoscaler/scaledown/drain_replay.h"
#include "autoscaler/scaledown/drain_rules.h"
#include "autoscaler/scaledown/drain_simulator.h"
#include "autoscaler/scaledown/new_node_proposer.h"
#include "autoscaler/scaledown/timer.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/pods_to_move.h"
#include "base/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// A disruption may split a node into several, but a plan that doubles the cluster has gone far
// enough.
constexpr int64_t kNewNodesPerNode = 2;
constexpr int64_t kNewNodesAnyway = 64;

using kube::ScaleReason;

class DisruptionPlanner {
 public:
  DisruptionPlanner(const ClusterModel& model, const Limits& limits, const DisruptionScope& scope,
                    Draft& draft, Plan& plan)
      : model_(model),
        options_(model.options),
        rules_(*model.rules),
        scope_(scope),
        allowance_(scope.allowance),
        draft_(draft),
        plan_(plan),
        pdbs_(model, draft),
        drain_rules_(model, pdbs_),
        dependents_(*model.snapshot),
        policies_(rules_, model.in_flight, scope.lookahead),
        constraints_({model, limits, pdbs_, dependents_, BacklogOf(model, draft), scope.overlap,
                      &policies_}),
        simulator_(constraints_, draft),
        timer_(options_.clock, std::min(options_.scale_down.timeout, scope.slice)),
        nodes_(draft.registered_count()) {}

  // An old node that is not needed is not worth upgrading, and an upgrade has first call on the
  // PDBs.
  void Run() {
    MarkGangs();
    Survey();
    ScaleDown(/*rolled=*/true);
    Roll();
    ScaleDown(/*rolled=*/false);
    ConsolidateNodes();
    std::sort(plan_.scale_downs.begin(), plan_.scale_downs.end(),
              [](const auto& a, const auto& b) { return a.node < b.node; });
    ListKept();
  }

 private:
  struct Node {
    Utilization utilization;
    bool low = false;
    kube::ScaleReasons due;
    bool to_roll = false;
    bool to_consolidate = false;
    bool drainable = false;
    bool unneeded = false;       // A candidate for scale-down.
    const Gang* gang = nullptr;  // One that is gathering on it.
    std::optional<Kept> kept;
  };

  const ClusterModel::Group& GroupOf(NodeId node) const {
    return model_.groups[model_.group_of[node]];
  }
  void Keep(NodeId node, const char* code, std::string message) {
    nodes_[node].kept = Kept{.code = code, .message = std::move(message)};
  }

  bool IsOnlyForRepair(NodeId node) const {
    return model_.node_states[node] == NodeState::kUnready && !options_.scale_down.unready_enabled;
  }

  // Gives the removal the first of its reasons that the policies admit, or keeps the node.
  bool ChooseReason(NodeId id, Disruption& disruption) {
    std::vector<ScaleReason> reasons;
    if (!scope_.only_if_due(id) && !IsOnlyForRepair(id))
      reasons.push_back(simulator_.ReasonFor(disruption));
    for (const ScaleReason reason : kRollReasons) {
      if (nodes_[id].due.Has(reason)) reasons.push_back(reason);
    }
    std::optional<Hold> shortest;
    for (const ScaleReason reason : reasons) {
      disruption.reason = reason;
      const std::optional<Hold> hold = policies_.HoldOn(model_.NodesOf(disruption.remove), reason);
      if (!hold) return true;
      if (!shortest || hold->until < shortest->until) shortest = hold;
    }
    if (shortest) nodes_[id].kept = shortest->Describe();
    return false;
  }

  void MarkGangs() {
    for (const Gang& gang : model_.gangs) {
      for (const PodId pod : gang.running) {
        if (const NodeId node = model_.snapshot->home_of[pod]; node != kNone)
          nodes_[node].gang = &gang;
      }
      for (const PodId pod : gang.waiting) {
        if (draft_.PlaceOf(pod) < nodes_.size()) nodes_[draft_.PlaceOf(pod)].gang = &gang;
      }
    }
  }

  void Survey() {
    std::vector<std::pair<NodeId, bool>> subjects;  // With whether scale-down may take it.
    size_t pods = 0;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      Node& node = nodes_[id];
      node.due = rules_.DueFor(model_.NodeOf(id));
      node.to_roll = node.due.Any() && scope_.roll(id);
      node.to_consolidate = rules_.MayConsolidate(model_.NodeOf(id)) && scope_.consolidate(id) &&
                            !IsOnlyForRepair(id);
      const bool in_scope = scope_.scale_down(id);
      if (!in_scope && !node.to_roll && !node.to_consolidate) continue;
      subjects.emplace_back(id, in_scope);
      pods += model_.snapshot->Residents(id).size();
    }
    ParallelFor(subjects.size(), ThreadsFor(pods, options_.threads),
                [&](size_t i, int) { Examine(subjects[i].first, subjects[i].second); });
  }

  void Examine(NodeId id, bool in_scope) {
    Node& node = nodes_[id];
    const Utilization& use = node.utilization = UtilizationOf(model_, draft_, id);
    node.low = in_scope && use.IsLow();
    if (!node.low && !node.to_roll && !node.to_consolidate && id != scope_.explain) return;
    if (draft_.IsRemoved(id)) return Keep(id, "BeingRemoved", "it is already being removed");
    node.kept = drain_rules_.Blocker(id);
    if (!node.kept && node.gang != nullptr)
      Keep(id, "GangGathering",
           "PodGroup " + kube::QualifiedName(node.gang->spec->meta) +
               " needs it while it waits for the rest of its pods");
    // The next plan might not find the room that a drain found for them, and would buy it again.
    const std::vector<PodId>& arrivals = draft_.Arrivals(id);
    const bool only_stand_ins = !arrivals.empty() && absl::c_all_of(arrivals, [&](PodId pod) {
      return model_.snapshot->IsStandIn(pod);
    });
    if (!node.kept && !node.to_roll && only_stand_ins && !HasPodsToMove(*model_.snapshot, id))
      node.kept = KeptForStandIn(model_, arrivals.front());
    node.drainable = !node.kept;
    if (!node.drainable || !node.low) return;
    if (!options_.scale_down.enabled) {
      Keep(id, "ScaleDownDisabled", "--scale-down-enabled is off");
    } else if (use.with_arrivals > use.threshold) {
      Keep(id, "NeededByPendingPods", "pending pods will take it above the utilisation threshold");
      if (only_stand_ins) node.kept = KeptForStandIn(model_, arrivals.front());
    } else {
      node.unneeded = true;
    }
  }

  // Those with least to move for their price go first, which frees most for the room there is.
  std::vector<NodeId> Candidates(bool rolled) const {
    std::vector<std::tuple<bool, bool, double, double, NodeId>> keys;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (!nodes_[id].unneeded || nodes_[id].to_roll != rolled || draft_.IsRemoved(id)) continue;
      const double bulk = simulator_.BulkPerPrice(id);
      // A node that takes no pods is no use to the others.
      keys.emplace_back(model_.TakesPods(id), bulk > 0 && !scope_.goes_first(id), bulk,
                        -model_.node_prices[id].per_hour, id);
    }
    std::sort(keys.begin(), keys.end());
    std::vector<NodeId> order;
    for (const auto& key : keys) order.push_back(std::get<NodeId>(key));
    return order;
  }

  void ScaleDown(bool rolled) {
    timer_.Start();
    std::vector<NodeId> blocked_by_pdb;
    for (const NodeId node : Candidates(rolled)) {
      if (TryRemoving(node, Pace::kTogether) == Outcome::kBlockedByPdb)
        blocked_by_pdb.push_back(node);
    }
    // A node that drains one pod at a time has its PDBs to itself, so these go last.
    for (const NodeId node : blocked_by_pdb) TryRemoving(node, Pace::kOneByOne);
    timer_.Stop();
  }

  enum class Outcome : uint8_t { kDone, kBlockedByPdb };

  Outcome TryRemoving(NodeId node, Pace pace) {
    if (draft_.IsRemoved(node)) return Outcome::kDone;
    if (timer_.Expired()) {
      plan_.truncated = true;
      Keep(node, "NotTried", "the search ran out of time");
      return Outcome::kDone;
    }
    Disruption disruption = {{node}};
    const ClusterModel::Group& group = GroupOf(node);
    if (group.spec->zero_or_max) {
      disruption.remove = group.members;
      std::erase_if(disruption.remove, [&](NodeId member) { return draft_.IsRemoved(member); });
      const auto busy = std::find_if(disruption.remove.begin(), disruption.remove.end(),
                                     [&](NodeId member) { return !nodes_[member].unneeded; });
      if (busy != disruption.remove.end() || group.spec->upcoming > 0) {
        Keep(node, "ZeroOrMax",
             absl::StrCat("group ", group.spec->name, " goes whole or not at all, and ",
                          busy != disruption.remove.end()
                              ? model_.NodeOf(*busy).meta.name + " must stay"
                              : "is still growing"));
        return Outcome::kDone;
      }
    }
    if (!ChooseReason(node, disruption) ||
        !allowance_.Admits(disruption, simulator_.BusyNodes(disruption)))
      return Outcome::kDone;
    const std::optional<Rejection> rejection = simulator_.Make(disruption, pace);
    if (!rejection) {
      allowance_.Take(disruption, simulator_.BusyNodes(disruption));
      policies_.Take(model_.NodesOf(disruption.remove), disruption.reason);
      Record(disruption);
      return Outcome::kDone;
    }
    nodes_[node].kept = simulator_.Describe(*rejection, node);
    return std::holds_alternative<PdbViolation>(*rejection) ? Outcome::kBlockedByPdb
                                                            : Outcome::kDone;
  }

  // In a group that picks variants: the node's own, unless that is what is being rolled.
  TemplateId LikeForLike(NodeId node) const {
    const TemplateId own = GroupOf(node).variant_kinds[model_.variant_of[node]];
    return own == kNone || WouldBeRolled(model_, own) ? kNone : own;
  }

  // Why it was not rolled, if it was not.
  std::optional<Kept> TryRolling(NodeId id, ScaleReason reason) {
    const auto kept = [](const char* code, std::string message) {
      return Kept{.code = code, .message = std::move(message)};
    };
    const kube::Node& node = model_.NodeOf(id);
    const NodeGroup& group = *GroupOf(id).spec;
    Disruption disruption = {.remove = {id}, .add = {model_.group_of[id]}, .reason = reason};
    if (GroupOf(id).picks) disruption.picked = LikeForLike(id);
    if (!group.node_template) return kept("NoTemplate", "its group has no template");
    if (!rules_.DueFor(node, /*by_label=*/false).Has(reason) &&
        WouldBeRolled(model_, disruption.picked == kNone ? GroupOf(id).kind : disruption.picked)) {
      return kept("TemplateMatches",
                  absl::StrCat("a new node of its group would match ",
                               options_.replace.roll &&
                                       kube::Matches(*options_.replace.roll, node.meta.labels)
                                   ? "--roll-nodes"
                                   : "replace.matching",
                               " too"));
    }
    if (group.zero_or_max) return kept("ZeroOrMax", "its group cannot be resized by one node");
    if (const std::optional<Hold> hold = policies_.HoldOn({&node}, reason)) return hold->Describe();
    if (!group.backoff.empty()) return kept("Backoff", group.backoff);

    Fork fork(draft_);
    if (const std::optional<Rejection> rejection = simulator_.Make(disruption))
      return simulator_.Describe(*rejection, id);
    if (auto objection = scope_.objection ? scope_.objection(disruption) : std::nullopt)
      return objection;
    fork.Commit();
    allowance_.Take(disruption, 0);
    policies_.Take({&node}, reason);
    Record(disruption);
    return std::nullopt;
  }

  // Repairs go first, and then the nodes that expired longest ago.
  std::vector<NodeId> RollOrder() const {
    std::vector<NodeId> order;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (nodes_[id].to_roll && nodes_[id].drainable && !draft_.IsRemoved(id)) order.push_back(id);
    }
    const auto key = [&](NodeId id) {
      const kube::ScaleReasons due = nodes_[id].due;
      return std::pair(!due.Has(ScaleReason::kUnhealthy), due.Has(ScaleReason::kExpired)
                                                              ? *model_.NodeOf(id).meta.created
                                                              : absl::InfiniteFuture());
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](NodeId a, NodeId b) { return key(a) < key(b); });
    return order;
  }

  void Roll() {
    for (const NodeId id : RollOrder()) {
      if (!allowance_.replacements.Admits(1)) return;
      std::optional<Kept> first;
      for (const ScaleReason reason : kRollReasons) {
        if (!nodes_[id].due.Has(reason) || draft_.IsRemoved(id)) continue;
        std::optional<Kept> kept = TryRolling(id, reason);
        // A policy's hold is as it should be, so any other cause says more.
        if (!first || (first->code == kHeldByPolicy && kept && kept->code != kHeldByPolicy))
          first = std::move(kept);
      }
      if (!draft_.IsRemoved(id)) nodes_[id].kept = std::move(first);
    }
  }

  void ConsolidateNodes() {
    std::vector<NodeId> candidates;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      Node& node = nodes_[id];
      if (!node.to_consolidate || !node.drainable || draft_.IsRemoved(id) ||
          GroupOf(id).spec->zero_or_max)
        continue;
      const std::optional<Hold> hold =
          policies_.HoldOn({&model_.NodeOf(id)}, simulator_.ReasonFor({{id}}));
      if (!hold) {
        candidates.push_back(id);
      } else if (!node.kept) {
        node.kept = hold->Describe();
      }
    }
    if (candidates.empty()) return;
    Consolidation consolidation =
        Consolidate(candidates, scope_, allowance_, policies_, simulator_);
    for (const Disruption& disruption : consolidation.disruptions) Record(disruption);
    for (const auto& [node, obstacle] : consolidation.obstacles) {
      // Having no place for its pods would not keep a node that could be replaced.
      std::optional<Kept>& kept = nodes_[node].kept;
      if (nodes_[node].to_roll || (kept ? kept->code != "NoPlaceForPod" : node != scope_.explain))
        continue;
      kept = simulator_.Describe(obstacle, node);
    }
    plan_.truncated = plan_.truncated || consolidation.truncated;
    plan_.cursor = std::move(consolidation.cursor);
  }

  void Record(const Disruption& disruption) {
    const ScaleReason reason = simulator_.ReasonFor(disruption);
    if (disruption.add.empty()) {
      for (const NodeId node : disruption.remove) {
        plan_.scale_downs.push_back(
            {model_.NodeOf(node).meta.name, GroupOf(node).spec->name, reason});
      }
      return;
    }
    Replacement replacement = {
        .order = disruption.order, .roll = kube::IsRoll(reason), .reason = reason};
    for (const NodeId node : disruption.remove)
      replacement.remove.push_back(model_.NodeOf(node).meta.name);
    std::map<GroupId, int32_t> counts;
    for (const GroupId group : disruption.add) ++counts[group];
    for (const auto& [group, count] : counts)
      replacement.add.push_back({model_.groups[group].spec->name, count, reason});
    plan_.replacements.push_back(std::move(replacement));
  }

  // For a node that no rule keeps, but that is too busy to be a candidate.
  void KeepBusy(NodeId id) {
    const Utilization& use = nodes_[id].utilization;
    std::string message =
        absl::StrFormat("its pods request %.0f%% of it, above the threshold of %.0f%%",
                        100 * use.now, 100 * use.threshold);
    if (!rules_.MayConsolidate(model_.NodeOf(id)))
      return Keep(id, "AboveThreshold", std::move(message));
    Keep(id, "NoSaving", message + ", and no cheaper nodes would take them");
  }

  void ListKept() {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      Node& node = nodes_[id];
      if (id == scope_.explain && !draft_.IsRemoved(id) && !node.kept) KeepBusy(id);
      const bool notable = !draft_.IsRemoved(id) && (node.low || node.to_roll);
      if (!node.kept || (!notable && id != scope_.explain)) continue;
      node.kept->node = model_.NodeOf(id).meta.name;
      plan_.kept.push_back(*std::move(node.kept));
    }
  }

  const ClusterModel& model_;
  const PlanOptions& options_;
  const DisruptionRules& rules_;
  const DisruptionScope& scope_;
  Allowance allowance_;
  Draft& draft_;
  Plan& plan_;
  const PdbTracker pdbs_;
  const DrainRules drain_rules_;
  const Dependents dependents_;
  PolicyCheck policies_;
  const DrainConstraints constraints_;
  DrainSimulator simulator_;
  Timer timer_;
  std::vector<Node> nodes_;
};

}  // namespace

int64_t MostNodesReplaced(const ClusterModel& model) {
  if (!model.rules->AnyConsolidation() && !model.rules->AnyRoll()) return 0;
  return kNewNodesPerNode * std::ssize(model.group_of) + kNewNodesAnyway;
}

void RemoveNodes(const ClusterModel& model, const Limits& limits, const DisruptionScope& scope,
                 Draft& draft, Plan& plan) {
  DisruptionPlanner(model, limits, scope, draft, plan).Run();
}

}  // namespace plimsoll::autoscaler
