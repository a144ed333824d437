// plimsoll-bench [--benchmark_...] [DUMP...] times the tracker on made-up fleets, and loading,
// planning and the tracker on each dump.

#include <benchmark/benchmark.h>

#include <iostream>
#include <string>

#include "base/text.h"
#include "bench/dump_bench.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const absl::Status status =
        word.starts_with("--") ? absl::InvalidArgumentError("unknown flag " + plimsoll::Quote(word))
                               : plimsoll::bench::RegisterDump(word);
    if (status.ok()) continue;
    std::cerr << "error: " << status.message() << '\n';
    return 2;
  }
  const size_t cases = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return cases > 0 ? 0 : 2;
}
