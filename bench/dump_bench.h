#pragma once

#include <string>

#include "absl/status/status.h"

namespace plimsoll::bench {

// Registers the cases that bear on a file or folder of manifests, or says what is wrong with it.
absl::Status RegisterDump(const std::string& path);

}  // namespace plimsoll::bench
