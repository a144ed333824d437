#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cmd/flags/settings.h"

namespace plimsoll::cli {

// How a flag's text is read.
struct Value {
  enum class Use : uint8_t {
    kSwitch,    // Bare, or with =false.
    kLastWins,  // Takes a value.
    kRepeated,  // Takes a value each time that it is given.
    kList,      // The same, and takes the words that follow as more values.
  };

  bool Repeats() const { return use == Use::kRepeated || use == Use::kList; }

  Use use = Use::kLastWins;
  std::string placeholder;  // For --help, such as "DURATION".
  // An error says what the text must be, and leaves naming the flag to the caller.
  std::function<absl::Status(const std::string&)> read;
};

struct Flag {
  std::string name;
  Value value;
  std::string default_text;  // Read when the flag is not given, unless empty.
  std::string help;
  char letter = 0;
  // The Commands that honour it. The others check its value, hide it, and say that it is ignored.
  unsigned commands = 0;
  bool exclusive = false;  // The other commands refuse it instead.
  std::string excludes;    // The name of a flag that cannot be given with it.
  std::string section;     // Its heading in --help.
};

// Flags under one heading, and the Commands that honour those that name none of their own.
struct Section {
  const char* heading;
  unsigned commands;
  std::vector<Flag> flags;
};

// Their flags, each with its heading and Commands.
std::vector<Flag> Flatten(std::vector<Section> sections);

// The one section whose flags change no decision.
inline constexpr char kInputAndOutput[] = "Input and output";
inline constexpr char kLiveCluster[] = "A live cluster";

// The flags that bear only on a loop that runs over time. They write into `loop`.
std::vector<Section> LoopSections(autoscaler::LoopOptions& loop);
// The flags for a real cluster.
std::vector<Section> LiveSections(Settings& settings);

// The flags that some command honours. They write into `settings`.
std::vector<Flag> HonouredFlags(Settings& settings);

// The rest of Cluster Autoscaler's flags, so that its command lines work unchanged.
std::vector<Flag> CompatibilityFlags();

}  // namespace plimsoll::cli
