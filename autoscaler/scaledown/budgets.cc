#include "autoscaler/scaledown/budgets.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kube/disruption.h"

namespace plimsoll::autoscaler {

Budgets::Budgets(const Scene& scene, Draft& draft)
    : scene_(scene), covering_(scene.snapshot->shapes.size()) {
  const std::vector<kube::PodDisruptionBudget>& budgets = scene.state.objects.budgets;
  bool any_missing = false;
  for (BudgetId id = 0; id < budgets.size(); ++id) {
    const kube::PodDisruptionBudget& budget = budgets[id];
    allowed_.push_back(budget.disruptions_allowed.value_or(0));
    evicts_unready_.push_back(
        kube::EvictsUnreadyFreely(budget, budget.current_healthy, budget.desired_healthy));
    spent_.push_back(draft.NewTally(0));
    any_missing = any_missing || !budget.disruptions_allowed;
    if (!budget.selector) continue;
    for (const ShapeId shape :
         scene.snapshot->shape_index->Select(*budget.selector, budget.meta.namespace_name)) {
      covering_[shape].push_back(id);
    }
  }
  if (any_missing) WorkOutMissingStatuses();
  for (NodeId node = 0; node < scene.node_states.size(); ++node) {
    if (scene.node_states[node] != Scene::NodeState::kLeaving) continue;
    for (const Need& need : NeedsOf(node)) draft.Adjust(spent_[need.budget], need.count);
  }
}

void Budgets::WorkOutMissingStatuses() {
  const kube::Objects& objects = scene_.state.objects;
  std::vector<int64_t> expected(allowed_.size());
  std::vector<int64_t> healthy(allowed_.size());
  for (PodId pod = 0; pod < objects.pods.size(); ++pod) {
    if (scene_.snapshot->shape_of[pod] == kNone) continue;
    for (const BudgetId id : Covering(pod)) {
      ++expected[id];
      healthy[id] += kube::IsHealthy(objects.pods[pod]) ? 1 : 0;
    }
  }
  for (BudgetId id = 0; id < allowed_.size(); ++id) {
    if (objects.budgets[id].disruptions_allowed) continue;
    const kube::PodDisruptionBudget& budget = objects.budgets[id];
    allowed_[id] = kube::DisruptionsAllowed(budget, expected[id], healthy[id]);
    evicts_unready_[id] =
        kube::EvictsUnreadyFreely(budget, healthy[id], kube::DesiredHealthy(budget, expected[id]));
  }
}

bool Budgets::IsSpentBy(PodId id, BudgetId budget) const {
  const kube::Pod& pod = scene_.state.objects.pods[id];
  return !kube::IgnoresBudgets(pod) && (pod.ready || !evicts_unready_[budget]);
}

std::vector<Budgets::Need> Budgets::NeedsOf(NodeId node) const {
  std::vector<Need> needs;
  for (const PodId pod : scene_.snapshot->Residents(node)) {
    const Shape& shape = scene_.snapshot->ShapeOf(pod);
    if (shape.goes_with_node || shape.terminating) continue;
    for (const BudgetId id : Covering(pod)) {
      if (!IsSpentBy(pod, id)) continue;
      const auto need =
          std::find_if(needs.begin(), needs.end(), [&](const Need& n) { return n.budget == id; });
      if (need == needs.end()) {
        needs.push_back({id, pod, 1});
      } else {
        ++need->count;
      }
    }
  }
  return needs;
}

std::optional<Overdraft> Budgets::Spend(Draft& draft, NodeId node, Pace pace) const {
  for (const Need& need : NeedsOf(node)) {
    const int64_t spent = draft.Tally(spent_[need.budget]);
    const int64_t at_once = pace == Pace::kOneByOne && spent == 0 ? 1 : need.count;
    if (spent + at_once > allowed_[need.budget])
      return Overdraft{need.budget, need.pod, need.count, spent};
    draft.Adjust(spent_[need.budget], need.count);
  }
  return std::nullopt;
}

Kept Budgets::Describe(const Overdraft& overdraft) const {
  const kube::Objects& objects = scene_.state.objects;
  Kept kept = {.code = "DisruptionBudget",
               .pod = kube::QualifiedName(objects.pods[overdraft.pod].meta),
               .budget = kube::QualifiedName(objects.budgets[overdraft.budget].meta)};
  const int64_t allowed = std::max<int64_t>(allowed_[overdraft.budget], 0);
  kept.message = absl::StrCat("budget ", kept.budget, " allows ", allowed,
                              allowed == 1 ? " eviction" : " evictions");
  if (overdraft.spent > 0)
    absl::StrAppend(&kept.message, ", other nodes take ", overdraft.spent, ",");
  absl::StrAppend(&kept.message, " and this one needs ", overdraft.wanted, " (", kept.pod, ")");
  return kept;
}

}  // namespace plimsoll::autoscaler
