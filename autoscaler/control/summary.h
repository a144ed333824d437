#pragma once

#include "autoscaler/control/census.h"
#include "autoscaler/control/downsizer.h"
#include "autoscaler/control/setbacks.h"
#include "autoscaler/control/status.h"
#include "autoscaler/control/upsizer.h"

namespace plimsoll::autoscaler {

LoopStatus Summarise(const ClusterState& state, const Census& census, const Setbacks& setbacks,
                     const Upsizer& upsizer, const Downsizer& downsizer,
                     const HealthOptions& health);

}  // namespace plimsoll::autoscaler
