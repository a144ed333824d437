#pragma once

#include <vector>

#include "autoscaler/scaleup/buyer.h"
#include "autoscaler/scaleup/pending_pods.h"

namespace plimsoll::autoscaler {

// Gives a request room for all of its pods or none. One that is provisioned keeps what it can.
ProvisioningOutcome Provision(const StandIns& request, Buyer& buyer,
                              std::vector<OverQuota>& over_quota);

}  // namespace plimsoll::autoscaler
