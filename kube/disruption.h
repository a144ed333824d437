// What the disruption controller works out for a PodDisruptionBudget.
#pragma once

#include <algorithm>
#include <cstdint>

#include "plimsoll/kube/workload.h"

namespace plimsoll::kube {

inline bool IsHealthy(const Pod& pod) {
  return pod.ready && !pod.node_name.empty() && !pod.meta.deleted;
}

inline int64_t DesiredHealthy(const PodDisruptionBudget& budget, int64_t expected) {
  const auto pods = [&](const PodDisruptionBudget::Share& share) -> int64_t {
    return share.percent ? (share.amount * expected + 99) / 100 : share.amount;
  };
  if (budget.max_unavailable) return std::max<int64_t>(expected - pods(*budget.max_unavailable), 0);
  return budget.min_available ? pods(*budget.min_available) : 0;
}

inline int64_t DisruptionsAllowed(const PodDisruptionBudget& budget, int64_t expected,
                                  int64_t healthy) {
  return std::max<int64_t>(healthy - DesiredHealthy(budget, expected), 0);
}

// The API server evicts a pod that has not started without looking at any PodDisruptionBudget.
inline bool IgnoresBudgets(const Pod& pod) {
  return (pod.phase != Pod::Phase::kRunning && !pod.ready) || pod.meta.deleted.has_value();
}

// Whether it evicts a running pod that is not ready without spending the PodDisruptionBudget.
inline bool EvictsUnreadyFreely(const PodDisruptionBudget& budget, int64_t healthy,
                                int64_t desired) {
  return budget.always_evict_unready || (desired > 0 && healthy >= desired);
}

}  // namespace plimsoll::kube
