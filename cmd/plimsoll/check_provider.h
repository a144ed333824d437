#pragma once

#include "absl/status/status.h"
#include "cmd/flags/settings.h"

namespace plimsoll::cli {

// `plimsoll check-provider`. Prints the report, and is Unavailable if that has an error.
absl::Status RunCheckProvider(const Settings& settings);

}  // namespace plimsoll::cli
