#pragma once

#include <benchmark/benchmark.h>

namespace plimsoll::bench {

// Reports the most memory that the process holds while this lives, as the counter `peak`, in bytes.
// That includes the case's input. Reports nothing where Linux's /proc is lacking.
class PeakMemory {
 public:
  explicit PeakMemory(benchmark::State& state);
  PeakMemory(const PeakMemory&) = delete;
  PeakMemory& operator=(const PeakMemory&) = delete;
  ~PeakMemory();

 private:
  benchmark::State& state_;
  bool reset_ = false;
};

// Gives freed memory back to the system, so that what follows pays for its pages as a new process
// would.
void ReleaseFreeMemory();

}  // namespace plimsoll::bench
