#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// The code for a group that may or may not give a node that takes the pod.
inline constexpr char kVariantUnsure[] = "VariantUnsure";

struct WaitingPod {
  DemandId demand;
  PodId pod;
};

// For each of `pods` and then each group, why one more node would not take it, or nothing if
// it would. The draft is left as it was.
std::vector<std::vector<std::optional<Reason>>> JudgeGroups(const PackingProblem& problem,
                                                            const std::vector<WaitingPod>& pods,
                                                            Draft& draft);

// Says why each demand's `left` pods stay pending on the finished draft.
std::vector<Unschedulable> ExplainLeftovers(const PackingProblem& problem,
                                            const std::vector<std::vector<PodId>>& left,
                                            Draft& draft);

}  // namespace plimsoll::autoscaler
