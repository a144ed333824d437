#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cmd/flags/settings.h"

namespace plimsoll::cli {

struct Program {
  bool runs_by_default = false;  // No command means run.
  bool has_provider = false;     // Of its own, so it needs no plugin.
  std::string name;              // Of a program that is only the run command. Empty for plimsoll.
};

struct CommandLine {
  // The answer to --help or --version. If there is one, no command is to run.
  std::string answer;
  Settings settings;
  // Flags that were given and have no bearing on the command, such as "--scan-interval".
  std::vector<std::string> ignored;
};

// Reads the words after the program's name, in Cluster Autoscaler's syntax. An error names the
// flag.
absl::StatusOr<CommandLine> ParseCommandLine(const std::vector<std::string>& given,
                                             const Program& program);

}  // namespace plimsoll::cli
