#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "cmd/provider/flags.h"
#include "kube/manifest/loader.h"

namespace plimsoll::provider {

// Adds each NodeGroup to `cloud`. Its members are running instances, and what its target has beyond
// them are booting ones.
absl::Status LoadCloud(const kube::Manifests& manifests,
                       const std::map<std::string, GroupFlags>& flags,
                       cloudprovider::SimulatedCloud& cloud);

}  // namespace plimsoll::provider
