#pragma once

#include <vector>

#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Places `pods` again, each on the node that it has now, in an order in which each passes the
// filters. Spread and affinity depend on that order and on which nodes there are. Returns the pods
// for which there is none, unplaced.
std::vector<PodId> Reorder(Draft& draft, std::vector<PodId> pods);

}  // namespace plimsoll::autoscaler
