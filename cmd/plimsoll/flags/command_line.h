#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cmd/plimsoll/settings.h"

namespace plimsoll::cli {

struct CommandLine {
  // The answer to --help or --version. If there is one, no command is to run.
  std::string answer;
  Settings settings;
  // Flags that were given and have no bearing on the command, such as "--scan-interval".
  std::vector<std::string> ignored;
};

// Reads the words after the program's name, in Cluster Autoscaler's syntax. An error names the
// flag. Called `as_autoscaler`, no command means run.
absl::StatusOr<CommandLine> ParseCommandLine(const std::vector<std::string>& given,
                                             bool as_autoscaler);

}  // namespace plimsoll::cli
