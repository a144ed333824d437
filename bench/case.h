#pragma once

#include <benchmark/benchmark.h>

#include <type_traits>

namespace plimsoll::bench {

// What registering a benchmark gives. Its own name differs between versions of Google Benchmark.
using Case = std::remove_pointer_t<decltype(benchmark::RegisterBenchmark(
    "", static_cast<void (*)(benchmark::State&)>(nullptr)))>;

}  // namespace plimsoll::bench
