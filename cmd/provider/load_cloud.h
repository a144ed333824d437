#pragma once

#include "absl/status/status.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "kube/manifest/loader.h"

namespace plimsoll::provider {

// Adds each NodeGroup to `cloud`. Its members are running instances, and what its target has beyond
// them are booting ones.
absl::Status LoadCloud(const kube::Manifests& manifests, cloudprovider::SimulatedCloud& cloud);

}  // namespace plimsoll::provider
