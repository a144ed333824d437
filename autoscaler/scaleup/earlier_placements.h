#pragma once

#include <vector>

#include "autoscaler/scaleup/buyer.h"

namespace plimsoll::autoscaler {

// Puts those of `pods` that InFlight::placements names back where they were, if they fit, and
// leaves the rest in the list. A purchase holds its pods only as it packed them, and a search that
// began with some of its nodes registered would pack them otherwise.
void KeepEarlierPlacements(std::vector<PodId>& pods, Buyer& buyer);

}  // namespace plimsoll::autoscaler
