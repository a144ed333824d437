#pragma once

#include <vector>

#include "autoscaler/scaleup/buyer.h"

namespace plimsoll::autoscaler {

// Pods that a quota or a total keeps from having nodes.
struct OverQuota {
  std::vector<PodId> pods;
  int64_t least = 1;  // Fewer of them are of no use.
  kube::ScaleReason reason = kube::ScaleReason::kPendingPods;
};

bool AnyNamesLimit(const std::vector<Reason>& reasons);

// Buys for real pods, and for a gang's only if its minimum can run. Fills in the plan's
// unschedulable pods and, if `bounded`, the lower bound on its price.
std::vector<OverQuota> BuyForPods(std::vector<PodId> pods, bool bounded, Buyer& buyer, Plan& plan);

}  // namespace plimsoll::autoscaler
