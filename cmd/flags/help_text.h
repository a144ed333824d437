// What --help says. cmd/completion.bash reads commands and flags from it.
#pragma once

#include <cstddef>
#include <string>

#include "absl/types/span.h"
#include "cmd/flags/flag.h"

namespace plimsoll::cli {

// The columns in which the descriptions of commands and of flags begin.
inline constexpr size_t kCommandIndent = 18;
inline constexpr size_t kFlagIndent = 40;

struct CommandInfo {
  Command command;
  const char* name;
  const char* summary;
  const char* examples;
};

absl::Span<const CommandInfo> Commands();

// What stands above and below the list of commands.
const char* OverviewHeader();
const char* OverviewFooter();

// The flag's help and default, wrapped to begin at kFlagIndent.
std::string Describe(const Flag& flag);

}  // namespace plimsoll::cli
