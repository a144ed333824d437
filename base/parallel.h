#pragma once

#include <cstddef>
#include <initializer_list>

#include "absl/functional/function_ref.h"

namespace plimsoll {

// Calls work(i, worker) for each i below `count`, on at most `threads` threads, and returns when
// all are done. `worker` is below `threads`, and no two calls with the same one overlap.
void ParallelFor(size_t count, int threads, absl::FunctionRef<void(size_t, int)> work);

// Likewise calls work(begin, end, worker) for ranges of at most `length` that cover `count`.
void ParallelForRanges(size_t count, size_t length, int threads,
                       absl::FunctionRef<void(size_t, size_t, int)> work);

// Calls each of the tasks, likewise.
void ParallelDo(int threads, std::initializer_list<absl::FunctionRef<void()>> tasks);

// How many of the threads are worth starting for a moment's work on each of `objects`.
int ThreadsFor(size_t objects, int threads);

// How many cores this process may keep busy, given its affinity mask and its container's CPU limit.
int UsableCores();

}  // namespace plimsoll
