#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"
#include "kube/manifest/inventory.h"
#include "kube/manifest/origin.h"

namespace plimsoll::kube {

// How many bytes past the end of its text the parser may read. Their values do not matter.
inline constexpr size_t kJsonPadding = 64;

// Decodes any number of JSON documents, one after another. Text that is not JSON is DataLoss, and
// a bad object or a passed limit is InvalidArgument. The result, or the error, is the same for any
// `threads`.
absl::StatusOr<Inventory> ReadJson(std::string_view padded_text, Origin origin, int threads);

}  // namespace plimsoll::kube
