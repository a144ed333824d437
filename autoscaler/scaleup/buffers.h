#pragma once

#include <vector>

#include "autoscaler/scaleup/buyer.h"
#include "autoscaler/scaleup/pending_pods.h"

namespace plimsoll::autoscaler {

// Gives CapacityBuffers the room and the quota that are left. If pods that are over quota could run
// without some empty nodes, the buffers keep off those and buy none. Fills in the plan's buffers
// and yielded nodes.
void FillBuffers(const std::vector<OverQuota>& over_quota, Buyer& buyer, Plan& plan);

}  // namespace plimsoll::autoscaler
