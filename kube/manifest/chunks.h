#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

// Joins decode(chunk, worker) for each chunk below `count`, in order, or gives the first failure in
// that order. `worker` is as in ParallelFor. It stops early once it has over `room` objects.
absl::StatusOr<ObjectSet> DecodeChunks(
    size_t count, int threads, size_t room,
    absl::FunctionRef<absl::StatusOr<ObjectSet>(size_t, int)> decode);

}  // namespace plimsoll::kube
