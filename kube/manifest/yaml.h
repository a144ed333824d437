#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace plimsoll::kube {

// Calls visit(json, line) for each YAML document that is not empty, and stops at the first error.
// Aliases and merge keys are expanded. Every scalar but null becomes a string with its text as
// written, so that 007 and 0.10 lose nothing.
absl::Status ConvertYaml(std::string_view text, std::string_view source,
                         absl::FunctionRef<absl::Status(std::string, int)> visit);

}  // namespace plimsoll::kube
