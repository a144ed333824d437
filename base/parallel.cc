#include "base/parallel.h"

#include <sched.h>
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <thread>
#include <vector>

namespace plimsoll {

void ParallelFor(size_t count, int threads, absl::FunctionRef<void(size_t, int)> work) {
  std::atomic<size_t> next = 0;
  const auto run = [&](int worker) {
    for (size_t i = next++; i < count; i = next++) work(i, worker);
  };
  const auto workers = static_cast<int>(std::min<size_t>(std::max(threads, 1), count));
  std::vector<std::thread> others;
  for (int worker = 1; worker < workers; ++worker) others.emplace_back(run, worker);
  run(0);
  for (std::thread& thread : others) thread.join();
}

void ParallelForRanges(size_t count, size_t length, int threads,
                       absl::FunctionRef<void(size_t, size_t, int)> work) {
  ParallelFor((count + length - 1) / length, threads, [&](size_t range, int worker) {
    work(range * length, std::min(count, (range + 1) * length), worker);
  });
}

void ParallelDo(int threads, std::initializer_list<absl::FunctionRef<void()>> tasks) {
  ParallelFor(tasks.size(), threads, [&](size_t task, int) { tasks.begin()[task](); });
}

int ThreadsFor(size_t objects, int threads) {
  constexpr size_t kLeastObjectsPerThread = 4096;
  return static_cast<int>(
      std::clamp<size_t>(objects / kLeastObjectsPerThread, 1, std::max(threads, 1)));
}

int UsableCores() {
  int64_t cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);

  // A container sees its own cgroup here. With no limit the first word is "max".
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  int64_t quota = 0;
  int64_t period = 0;
  if (limit >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
#endif
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace plimsoll
