#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/disruption_guard.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/control/status.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Tells how far each DisruptionPolicy's roll has come, and that of --roll-nodes, and what it waits
// for.
class RollWatcher {
 public:
  // Call once the cycle's steps have been started. It counts the nodes that are done in `ledger`,
  // and records an event when a policy turns invalid or a roll ends.
  std::vector<RollStatus> Observe(PlanningSession& session, Ledger& ledger,
                                  const std::set<std::string>& dead_nodes,
                                  const DisruptionGuard::Stops& stops, Cluster& cluster);

 private:
  std::map<std::string, std::set<std::string>>
      outdated_;                                 // By roll: its nodes, as of the last cycle.
  std::map<std::string, std::string> problems_;  // By policy: what was last reported.
};

}  // namespace plimsoll::autoscaler
