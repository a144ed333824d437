#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cmd/plimsoll/commands.h"
#include "cmd/plimsoll/flags/command_line.h"
#include "cmd/plimsoll/print/output.h"
#include "cmd/plimsoll/print/text.h"

namespace plimsoll::cli {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;

// An exception on a worker thread would end in an abort, with no word of why.
[[noreturn]] void ExitOutOfMemory() {
  std::fputs("error: out of memory\n", stderr);
  std::_Exit(kExitFailed);
}

absl::Status Run(const std::filesystem::path& program, const std::vector<std::string>& words) {
  const absl::StatusOr<CommandLine> line =
      ParseCommandLine(words, program.filename() == "cluster-autoscaler");
  if (!line.ok()) return line.status();
  if (!line->answer.empty()) {
    std::cout << line->answer;
    return FlushOutput();
  }
  if (!line->ignored.empty()) {
    Report("note", "no bearing on this command: " + absl::StrJoin(line->ignored, ", "));
  }
  return RunCommand(line->settings);
}

}  // namespace
}  // namespace plimsoll::cli

int main(int argc, char** argv) {
  namespace cli = plimsoll::cli;
  std::set_new_handler(cli::ExitOutOfMemory);
  const absl::Status status = cli::Run(argv[0], {argv + 1, argv + argc});
  if (status.ok()) return 0;
  cli::Report("error", std::string(status.message()));
  return absl::IsUnavailable(status) ? cli::kExitFailed : cli::kExitBadInput;
}
