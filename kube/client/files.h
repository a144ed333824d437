#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace plimsoll::kube {

// The limit on a kubeconfig, a file that it names, and the output of an exec plugin.
inline constexpr size_t kMaxConfigBytes = size_t{16} << 20;

// An error says why, and leaves it to the caller to say which file.
absl::StatusOr<std::string> ReadConfigFile(const std::string& path);

}  // namespace plimsoll::kube
