#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace plimsoll {

// Calls work(i, worker) for each i below `count`, on at most `threads` threads, and returns when
// all are done. `worker` is below `threads`, and no two calls with the same one overlap.
void ParallelFor(size_t count, int threads, absl::FunctionRef<void(size_t, int)> work);

}  // namespace plimsoll
