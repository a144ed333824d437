#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace plimsoll {

// The whole of a settings file. An error says why, and leaves it to the caller to say which file.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path, size_t most_bytes);

}  // namespace plimsoll
