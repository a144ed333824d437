#include "cmd/flags/program.h"

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cmd/flags/command_line.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;

// An exception on a worker thread would end in an abort, with no word of why.
[[noreturn]] void ExitOutOfMemory() {
  std::fputs("error: out of memory\n", stderr);
  std::_Exit(kExitFailed);
}

absl::Status Run(const std::vector<std::string>& words, const Program& program,
                 RunCommandFunction run) {
  const absl::StatusOr<CommandLine> line = ParseCommandLine(words, program);
  if (!line.ok()) return line.status();
  if (!line->answer.empty()) {
    std::cout << line->answer;
    return FlushOutput();
  }
  if (line->settings.logs_json && line->settings.command == kRun) ReportAsJson();
  if (!line->ignored.empty()) {
    Report("note", "no bearing on this command: " + absl::StrJoin(line->ignored, ", "));
  }
  return run(line->settings);
}

}  // namespace

int RunProgram(const std::vector<std::string>& words, const Program& program,
               RunCommandFunction run) {
  std::set_new_handler(ExitOutOfMemory);
  const absl::Status status = Run(words, program, run);
  if (status.ok()) return 0;
  Report("error", std::string(status.message()));
  return absl::IsUnavailable(status) ? kExitFailed : kExitBadInput;
}

}  // namespace plimsoll::cli
