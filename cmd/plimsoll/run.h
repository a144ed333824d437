#pragma once

#include "absl/status/status.h"
#include "cmd/plimsoll/settings.h"

namespace plimsoll::cli {

// `plimsoll run`. Returns after SIGTERM or SIGINT, or if it cannot start.
absl::Status RunLive(const Settings& settings);

}  // namespace plimsoll::cli
