#pragma once

#include <vector>

#include "cloudprovider/simulated/simulated_cloud.h"

namespace plimsoll::cloudprovider {

// The instances that have booted, as they would register: by group, then oldest first.
inline std::vector<kube::Node> BootedNodes(const SimulatedCloud& cloud, absl::Time now) {
  std::vector<kube::Node> nodes;
  cloud.ForEachMachine([&](const SimulatedGroup& /*group*/, const SimulatedMachine& machine) {
    if (machine.boots_at <= now) nodes.push_back(machine.ToNode());
  });
  return nodes;
}

}  // namespace plimsoll::cloudprovider
