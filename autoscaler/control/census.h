#pragma once

#include <map>
#include <set>
#include <string>

#include "autoscaler/control/options.h"
#include "autoscaler/control/status.h"
#include "autoscaler/control/turn.h"

namespace plimsoll::autoscaler {

struct Census {
  bool operator==(const Census&) const = default;

  NodeCounts cluster;
  std::map<std::string, NodeCounts> groups;
};

// Counts the registered nodes by state, but for `ghosts`. The caller adds those that are not
// registered.
Census TakeCensus(Turn& turn, const std::set<std::string>& ghosts);

// So many nodes being broken suggests a cause that new nodes would share.
bool IsHealthy(const NodeCounts& counts, const HealthOptions& options);

}  // namespace plimsoll::autoscaler
