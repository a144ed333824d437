#pragma once

#include <map>
#include <string>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/planner/planning_session.h"
#include "base/clock.h"

namespace plimsoll::autoscaler {

// Steers the scheduler away from the `unneeded` nodes, and back to those that are needed again. It
// writes no more than the options allow in one cycle.
void UpdateSoftTaints(PlanningSession& session, const std::map<std::string, absl::Time>& unneeded,
                      const DisruptionOptions& options, const Clock& clock, Cluster& cluster);

}  // namespace plimsoll::autoscaler
