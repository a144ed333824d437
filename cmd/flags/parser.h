// Parses command lines and lays out --help, for plimsoll and plimsoll-provider alike.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "cmd/flags/flag.h"

namespace plimsoll::cli {

struct Arguments {
  // By name, the texts of each flag that was given, "help" and "version" among them.
  std::map<std::string, std::vector<std::string>> given;
  std::vector<std::string> operands;
};

// Takes the words after the program's name, in Cluster Autoscaler's syntax.
absl::StatusOr<Arguments> ParseArguments(std::vector<std::string> words, std::vector<Flag> flags);

// Stores what was given for the flag, or else its default. An error names the flag.
absl::Status ReadFlag(const Flag& flag, const Arguments& arguments);

struct HelpPage {
  std::string program;
  std::string header;
  std::string footer;
  std::vector<Flag> flags;
  bool lists_help = false;  // And --version.
  std::string operand;      // What NAME is, if the program takes one.
  bool operand_repeats = false;
  std::vector<std::pair<std::string, std::string>> commands;  // Names and summaries.
};

// cmd/completion.bash reads commands and flags from this.
std::string FormatHelp(const HelpPage& page);
std::string FormatVersion(const std::string& program);

}  // namespace plimsoll::cli
