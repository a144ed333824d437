// What --help says.
#pragma once

#include "absl/types/span.h"
#include "cmd/flags/parser.h"

namespace plimsoll::cli {

struct CommandInfo {
  Command command;
  const char* name;
  const char* summary;
  const char* examples;
  const char* operand = "";  // What NAME is, if it takes one.
};

absl::Span<const CommandInfo> Commands();

// The page that lists the commands.
HelpPage Overview();

// The page of one command, which is run by typing `program`.
HelpPage CommandHelp(const CommandInfo& info, const std::string& program, std::vector<Flag> flags);

}  // namespace plimsoll::cli
