#include "plimsoll/autoscaler/planner.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/quota_warnings.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/planner/normalized_state.h"
#include "autoscaler/planner/planning_session.h"
#include "autoscaler/policy/policy_check.h"
#include "autoscaler/scaledown/utilization.h"
#include "base/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// As for a group's counts: none is negative, and together they stay within what can be planned.
InFlight Normalized(InFlight in_flight) {
  int32_t left = 1'000'000;
  for (InFlight::Step& step : in_flight.steps) {
    for (std::vector<ScaleUp>* ups : {&step.launched, &step.held}) {
      for (ScaleUp& up : *ups) left -= up.delta = std::clamp(up.delta, 0, left);
    }
  }
  return in_flight;
}

// Holds that read the same, as a pause does for every reason, are given once.
std::vector<Kept> HoldsOn(const DisruptionRules& rules, const kube::Node& node) {
  kube::ScaleReasons reasons = rules.DueFor(node);
  reasons.Set(kube::ScaleReason::kEmpty);
  reasons.Set(kube::ScaleReason::kUnderutilized);
  const PolicyCheck check(rules, {});
  std::vector<const kube::DisruptionPolicy*> all;
  for (const DisruptionRules::PolicyId policy : rules.PoliciesOf(node))
    all.push_back(rules.policies()[policy].spec);
  std::vector<Kept> holds;
  for (const DisruptionRules::PolicyId policy : rules.PoliciesOf(node)) {
    for (const kube::ScaleReason reason : kube::kDisruptionReasons) {
      if (!reasons.Has(reason)) continue;
      std::optional<Hold> hold = rules.HoldOn(node, reason, rules.policies()[policy]);
      if (!hold) hold = check.BudgetHold(policy, reason, 1);
      if (!hold) continue;
      Kept kept = hold->Describe(all);
      kept.node = node.meta.name;
      if (absl::c_none_of(holds, [&](const Kept& other) { return other.message == kept.message; }))
        holds.push_back(std::move(kept));
    }
  }
  return holds;
}

template <typename T, typename Predicate>
std::optional<T> Find(const std::vector<T>& list, Predicate predicate) {
  const auto found = std::find_if(list.begin(), list.end(), predicate);
  return found == list.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

Plan MakePlan(const ClusterState& state, const PlanOptions& options, const InFlight& in_flight) {
  const NormalizedState normalized(state, options);
  PlanningSession session(normalized.state(), normalized.options());
  session.SetInFlight(Normalized(in_flight));
  const ClusterModel& model = session.model();
  // The scale-up leaves a core idle.
  std::vector<std::string> warnings;
  ParallelDo(ThreadsFor(state.objects.pods.size(), options.threads),
             {[&] { session.ScaleUpPlan(/*detail=*/true); },
              [&] {
                if (options.quotas_enabled) warnings = QuotaWarnings(model.state);
              }});
  Plan plan = session.Finish({.cursor = options.cursor});
  plan.warnings = std::move(warnings);
  plan.warnings.insert(plan.warnings.end(), normalized.warnings().begin(),
                       normalized.warnings().end());
  for (const std::vector<std::string>& more :
       {PriceScale(model.state.groups).Warnings(model.state.groups), PriceListWarnings(model.state),
        PolicyWarnings(*model.rules)})
    plan.warnings.insert(plan.warnings.end(), more.begin(), more.end());
  return plan;
}

absl::StatusOr<NodeExplanation> ExplainNode(const ClusterState& state, std::string_view node,
                                            const PlanOptions& options) {
  const NormalizedState normalized(state, options);
  PlanningSession session(normalized.state(), normalized.options());
  const ClusterModel& model = session.model();
  const NodeId id = model.snapshot->FindNode(node);
  if (id == kNone) return absl::InvalidArgumentError("there is no node " + std::string(node));
  Plan plan = session.Finish({.cursor = options.cursor, .explain = id});
  const Utilization utilization = UtilizationOf(model, Draft(*model.snapshot), id);

  NodeExplanation explanation = {.utilization = utilization.now,
                                 .threshold = utilization.threshold};
  if (model.group_of[id] != kNone)
    explanation.node_group = model.groups[model.group_of[id]].spec->name;
  std::erase_if(plan.placements, [&](const Placement& move) { return move.from_node != node; });
  explanation.moves = std::move(plan.placements);
  explanation.holds = HoldsOn(*model.rules, model.NodeOf(id));
  explanation.scale_down =
      Find(plan.scale_downs, [&](const ScaleDown& down) { return down.node == node; });
  explanation.replacement = Find(plan.replacements, [&](const Replacement& step) {
    return std::count(step.remove.begin(), step.remove.end(), node) > 0;
  });
  if (!explanation.scale_down && !explanation.replacement) {
    explanation.kept = Find(plan.kept, [&](const Kept& kept) { return kept.node == node; });
  }
  return explanation;
}

}  // namespace plimsoll::autoscaler
