#pragma once

#include <map>
#include <string>

#include "autoscaler/control/cluster.h"
#include "autoscaler/control/options.h"
#include "autoscaler/control/turn.h"
#include "cloudprovider/clock.h"

namespace plimsoll::autoscaler {

// Steers the scheduler away from the `unneeded` nodes, and back to those that are needed again. It
// writes no more than the options allow in one turn.
void UpdateSoftTaints(Turn& turn, const std::map<std::string, absl::Time>& unneeded,
                      const ShrinkOptions& options, const cloudprovider::Clock& clock,
                      Cluster& cluster);

}  // namespace plimsoll::autoscaler
