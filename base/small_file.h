#pragma once

#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>

#include "absl/status/statusor.h"

namespace plimsoll {

inline std::error_code LastError() { return {errno, std::generic_category()}; }

// The whole of a settings file. An error says why, and leaves it to the caller to say which file.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path, size_t most_bytes);

// Opens, writes and syncs. With no text, `path` may be a folder.
std::error_code WriteFile(const std::string& path, int flags, int mode, std::string_view text);

}  // namespace plimsoll
