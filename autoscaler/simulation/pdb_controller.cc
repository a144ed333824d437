#include "autoscaler/simulation/pdb_controller.h"

#include "base/text.h"
#include "kube/disruption.h"

namespace plimsoll::autoscaler::simulation {

void PdbController::Reset() {
  const std::vector<kube::PodDisruptionBudget>& pdbs = store_.objects.budgets;
  selectors_ = {};
  accounts_.assign(pdbs.size(), {});
  for (size_t id = 0; id < pdbs.size(); ++id) {
    touched_.push_back(id);
    const kube::PodDisruptionBudget& pdb = pdbs[id];
    if (pdb.selector) selectors_.Add(pdb.meta.namespace_name, *pdb.selector, id);
  }
}

void PdbController::Trust() {
  for (size_t id = 0; id < accounts_.size(); ++id) {
    if (store_.objects.budgets[id].disruptions_allowed) accounts_[id].in_status = accounts_[id].now;
  }
}

void PdbController::Count(const Ids& pdbs, Tally change) {
  for (const size_t id : pdbs) {
    accounts_[id].now.expected += change.expected;
    accounts_[id].now.healthy += change.healthy;
    touched_.push_back(id);
  }
}

void PdbController::UpdateStatuses() {
  for (const size_t id : touched_) {
    Account& account = accounts_[id];
    if (account.in_status == account.now) continue;
    account.in_status = account.now;
    kube::PodDisruptionBudget& pdb = store_.objects.budgets[id];
    const auto allowed = static_cast<int32_t>(
        kube::DisruptionsAllowed(pdb, account.now.expected, account.now.healthy));
    pdb.current_healthy = static_cast<int32_t>(account.now.healthy);
    pdb.desired_healthy = static_cast<int32_t>(kube::DesiredHealthy(pdb, account.now.expected));
    if (std::exchange(pdb.disruptions_allowed, allowed) == allowed) continue;
    ++store_.revision;
    ++store_.minor_changes;
  }
  touched_.clear();
}

absl::Status PdbController::AdmitEviction(const Ids& pdbs, const kube::Pod& pod) {
  if (pdbs.empty()) return absl::OkStatus();
  if (pdbs.size() > 1) return absl::InternalError("the pod has more than one PodDisruptionBudget");
  kube::PodDisruptionBudget& pdb = store_.objects.budgets[pdbs.front()];
  Account& account = accounts_[pdbs.front()];
  if (!pod.ready && kube::EvictsUnreadyFreely(pdb, account.now.healthy,
                                              kube::DesiredHealthy(pdb, account.now.expected)))
    return absl::OkStatus();
  if (pdb.disruptions_allowed.value_or(0) <= 0) {
    return absl::ResourceExhaustedError("PodDisruptionBudget " + Quote(KeyOf(pdb)) +
                                        " allows no eviction");
  }
  --*pdb.disruptions_allowed;
  account.in_status.reset();
  return absl::OkStatus();
}

}  // namespace plimsoll::autoscaler::simulation
