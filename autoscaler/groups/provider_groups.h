// Node groups as a cloud provider tells them, joined with the cluster's Nodes.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "autoscaler/groups/sources.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/cloudprovider/cloud_provider.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

struct ProviderReadOptions {
  TemplateOptions templates;  // Its GPU label, if it has one, outranks the provider's.
  cloudprovider::GroupOptions defaults;
  absl::Time now;  // Prices are asked for the hour from here.
};

struct ProviderGroups {
  std::vector<NodeGroup> groups;  // By name.
  std::string gpu_label;          // The one in force.
  std::vector<std::string> warnings;
};

// Refreshes the provider and reads all of it, changing nothing. Fails, with the provider and the
// call named, if it is down, slow or wrong. The code is then the provider's own, whatever that is.
absl::StatusOr<ProviderGroups> ReadProviderGroups(cloudprovider::CloudProvider& provider,
                                                  const std::vector<kube::Node>& nodes,
                                                  const ProviderReadOptions& options);

}  // namespace plimsoll::autoscaler
