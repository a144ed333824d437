#pragma once

#include <optional>

#include "autoscaler/scaleup/greedy_pass.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// A price below which no purchase places the same pods. Returns nothing if the purchase is free, a
// group lacks a price, or the problem is too large. The draft, which the purchase has not been
// applied to, is left as it was.
std::optional<double> PriceLowerBound(const PackingProblem& problem, const Purchase& purchase,
                                      Draft& draft);

}  // namespace plimsoll::autoscaler
