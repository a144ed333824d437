#pragma once

#include <string>
#include <utility>
#include <vector>

#include "autoscaler/actuation/provider_session.h"

namespace plimsoll::testing {

struct ProviderGroups {
  std::vector<autoscaler::NodeGroup> groups;
  std::string gpu_label;
  std::vector<std::string> warnings;
};

// As `plan` reads them.
inline absl::StatusOr<ProviderGroups> ReadGroups(cloudprovider::CloudProvider& provider,
                                                 const std::vector<kube::Node>& nodes,
                                                 const autoscaler::RegistryOptions& options = {}) {
  const RealClock clock;
  autoscaler::ProviderSession session(provider, clock, options);
  autoscaler::ClusterState state = {.objects = {.nodes = nodes}};
  if (absl::Status read = session.ReadGroups(state, {}); !read.ok()) return read;
  return ProviderGroups{std::move(state.groups), state.gpu_label, session.Warnings()};
}

}  // namespace plimsoll::testing
