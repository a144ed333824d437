#include "bench/peak_memory.h"

#include <fstream>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace plimsoll::bench {

PeakMemory::PeakMemory(benchmark::State& state) : state_(state) {
  ReleaseFreeMemory();
  constexpr char kResetPeak = '5';  // See proc(5).
  std::ofstream control("/proc/self/clear_refs");
  reset_ = control.put(kResetPeak).flush().good();
}

PeakMemory::~PeakMemory() {
  std::ifstream status("/proc/self/status");
  for (std::string word; reset_ && status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) {
      state_.counters["peak"] = {kibibytes * 1024, benchmark::Counter::kDefaults,
                                 benchmark::Counter::kIs1024};
    }
  }
}

void ReleaseFreeMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace plimsoll::bench
