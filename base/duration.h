#pragma once

#include <optional>
#include <string_view>

#include "absl/time/time.h"

namespace plimsoll {

// Reads Go's syntax, such as "90s" or "1h30m".
std::optional<absl::Duration> ParseDuration(std::string_view text);

}  // namespace plimsoll
