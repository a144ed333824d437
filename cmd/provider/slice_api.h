#pragma once

// The ResourceSlices of simulated machines. Both may be repeated after any failure.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kube/client/client.h"
#include "plimsoll/kube/device.h"

namespace plimsoll::provider {

absl::Status PublishSlices(kube::Client& client, const std::vector<kube::ResourceSlice>& slices);

// OK if the server has no such API.
absl::Status DeleteSlices(kube::Client& client, const std::string& node);

}  // namespace plimsoll::provider
