#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scaleup/greedy_pass.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Runs passes under several strategies, and returns the purchase that places most pods, higher
// priority first, and then costs least. The effort is a count of steps, so the result repeats.
Purchase FindPurchase(const PackingProblem& problem, const std::vector<int32_t>& coming,
                      Draft& draft);

}  // namespace plimsoll::autoscaler
