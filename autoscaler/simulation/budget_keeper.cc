#include "autoscaler/simulation/budget_keeper.h"

#include "kube/disruption.h"
#include "kube/text.h"

namespace plimsoll::autoscaler::simulation {

void BudgetKeeper::Reset() {
  const std::vector<kube::PodDisruptionBudget>& budgets = store_.objects.budgets;
  selectors_ = {};
  accounts_.assign(budgets.size(), {});
  for (size_t id = 0; id < budgets.size(); ++id) {
    touched_.push_back(id);
    const kube::PodDisruptionBudget& budget = budgets[id];
    if (budget.selector) selectors_.Add(budget.meta.namespace_name, *budget.selector, id);
  }
}

void BudgetKeeper::Trust() {
  for (size_t id = 0; id < accounts_.size(); ++id) {
    if (store_.objects.budgets[id].disruptions_allowed) accounts_[id].in_status = accounts_[id].now;
  }
}

void BudgetKeeper::Count(const Ids& budgets, Tally change) {
  for (const size_t id : budgets) {
    accounts_[id].now.expected += change.expected;
    accounts_[id].now.healthy += change.healthy;
    touched_.push_back(id);
  }
}

void BudgetKeeper::UpdateStatuses() {
  for (const size_t id : touched_) {
    Account& account = accounts_[id];
    if (account.in_status == account.now) continue;
    account.in_status = account.now;
    kube::PodDisruptionBudget& budget = store_.objects.budgets[id];
    const auto allowed = static_cast<int32_t>(
        kube::DisruptionsAllowed(budget, account.now.expected, account.now.healthy));
    budget.current_healthy = static_cast<int32_t>(account.now.healthy);
    budget.desired_healthy =
        static_cast<int32_t>(kube::DesiredHealthy(budget, account.now.expected));
    if (std::exchange(budget.disruptions_allowed, allowed) != allowed) ++store_.revision;
  }
  touched_.clear();
}

absl::Status BudgetKeeper::Spend(const Ids& budgets, const kube::Pod& pod) {
  if (budgets.empty()) return absl::OkStatus();
  if (budgets.size() > 1) return absl::InternalError("the pod has more than one budget");
  kube::PodDisruptionBudget& budget = store_.objects.budgets[budgets.front()];
  Account& account = accounts_[budgets.front()];
  if (!pod.ready && kube::EvictsUnreadyFreely(budget, account.now.healthy,
                                              kube::DesiredHealthy(budget, account.now.expected)))
    return absl::OkStatus();
  if (budget.disruptions_allowed.value_or(0) <= 0) {
    return absl::ResourceExhaustedError("budget " + Quote(KeyOf(budget)) + " allows no eviction");
  }
  --*budget.disruptions_allowed;
  account.in_status.reset();
  return absl::OkStatus();
}

}  // namespace plimsoll::autoscaler::simulation
