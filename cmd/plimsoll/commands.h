#pragma once

#include "absl/status/status.h"
#include "cmd/flags/settings.h"

namespace plimsoll::cli {

// Runs the command, once in a process. Unavailable means that a plugin or the output failed, and
// any other error that the input is at fault.
absl::Status RunCommand(const Settings& settings);

}  // namespace plimsoll::cli
