#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace plimsoll::cli {

// InvalidArgument if a report could not be saved at `path`, or would replace one of `inputs`.
// Changes nothing.
absl::Status CheckReportPath(const std::string& path, const std::vector<std::string>& inputs);

// Replaces the file whole or not at all. A failure is Unavailable.
absl::Status SaveReport(const std::string& path, const std::string& page);

}  // namespace plimsoll::cli
