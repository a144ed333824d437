// The Node objects of simulated machines.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "cmd/provider/image.h"
#include "kube/client/client.h"

namespace plimsoll::provider {

// Gives `cloud` the cluster's Nodes that an earlier run registered for its groups, and the present
// form of those that it already has. On failure it changes nothing.
absl::Status AdoptNodes(kube::Client& client, cloudprovider::SimulatedCloud& cloud);

// These may be repeated after any failure. With a ready delay, the Node awaits MarkNodeReady.
absl::Status RegisterNode(kube::Client& client, const std::string& group,
                          const cloudprovider::SimulatedMachine& machine, const Image& image);
absl::Status MarkNodeReady(kube::Client& client, const std::string& name);
absl::Status DeregisterNode(kube::Client& client, const std::string& name);

}  // namespace plimsoll::provider
