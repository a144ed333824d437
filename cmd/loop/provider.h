// The provider that the flags name.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cmd/flags/settings.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cli {

// Null if they name none.
absl::StatusOr<std::unique_ptr<cloudprovider::CloudProvider>> Connect(const Settings& settings);

// That of the plugin, or of the management cluster.
absl::StatusOr<std::string> ProviderAddress(const Settings& settings);

}  // namespace plimsoll::cli
