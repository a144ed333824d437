#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kube/document/field.h"
#include "kube/document/json_builder.h"

namespace plimsoll::kube {

// Calls visit(json, line) for each YAML document that is not empty, and stops at the first error.
// libyaml decodes the bytes: UTF-8, or UTF-16 with a byte-order mark.
// Aliases and merge keys are expanded. Every scalar but null becomes a string with its text as
// written, so that 007 and 0.10 lose nothing. `copied` is a total over all of the input.
absl::Status ConvertYaml(std::string_view text, Origin origin, Copied& copied,
                         absl::FunctionRef<absl::Status(std::string, int)> visit);

}  // namespace plimsoll::kube
