#include "base/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <thread>

namespace plimsoll {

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
