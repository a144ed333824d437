#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scaleup/market.h"
#include "autoscaler/scaleup/pass.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Runs passes under several strategies, and returns the purchase that places most pods, higher
// priority first, and then costs least. The effort is a count of steps, so the result repeats.
Purchase FindPurchase(const Market& market, const std::vector<int32_t>& coming, Draft& draft);

}  // namespace plimsoll::autoscaler
