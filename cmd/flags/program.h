#pragma once

#include "absl/functional/function_ref.h"
#include "cmd/flags/command_line.h"

namespace plimsoll::cli {

using RunCommandFunction = absl::FunctionRef<absl::Status(const Settings&)>;

// Reads the words after the program's name, runs their command and prints any error. Returns the
// exit status.
int RunProgram(const std::vector<std::string>& words, const Program& program,
               RunCommandFunction run);

}  // namespace plimsoll::cli
