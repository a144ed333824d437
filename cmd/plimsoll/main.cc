#include <filesystem>

#include "cmd/flags/program.h"
#include "cmd/plimsoll/commands.h"

int main(int argc, char** argv) {
  const bool as_autoscaler = std::filesystem::path(argv[0]).filename() == "cluster-autoscaler";
  return plimsoll::cli::RunProgram({argv + 1, argv + argc}, {.runs_by_default = as_autoscaler},
                                   plimsoll::cli::RunCommand);
}
