// What the disruption controller works out for a PodDisruptionBudget.
#pragma once

#include <algorithm>
#include <cstdint>

#include "plimsoll/kube/workload.h"

namespace plimsoll::kube {

inline bool IsHealthy(const Pod& pod) {
  return pod.ready && !pod.node_name.empty() && !pod.meta.deleted;
}

inline int64_t DisruptionsAllowed(const PodDisruptionBudget& budget, int64_t expected,
                                  int64_t healthy) {
  const auto pods = [&](const PodDisruptionBudget::Share& share) -> int64_t {
    return share.percent ? (share.amount * expected + 99) / 100 : share.amount;
  };
  int64_t desired = 0;
  if (budget.min_available) desired = pods(*budget.min_available);
  if (budget.max_unavailable)
    desired = std::max<int64_t>(expected - pods(*budget.max_unavailable), 0);
  return std::max<int64_t>(healthy - desired, 0);
}

}  // namespace plimsoll::kube
