// Suggestions among the labels and resource names of a cluster. Unlike NearestWord, these see past
// a missing prefix, and take a bounded time however many candidates there are.
#pragma once

#include <string_view>

#include "absl/types/span.h"

namespace plimsoll {

// The candidate that is most like `name`, however little. Empty only if there is none.
std::string_view ClosestName(std::string_view name, absl::Span<const std::string_view> sorted);

// The same, but empty unless it is alike enough to have been meant.
std::string_view SimilarName(std::string_view name, absl::Span<const std::string_view> sorted);

}  // namespace plimsoll
