#pragma once

#include "autoscaler/scaleup/greedy_pass.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Extends a purchase for the pods that it leaves, where some variant of a group would take them. A
// demand tries one group at a time, and a group is tried with a few nodes, once those that were
// asked for before have come. The draft is left as it was.
void TryVariants(const PackingProblem& problem, Purchase& purchase, Draft& draft);

}  // namespace plimsoll::autoscaler
