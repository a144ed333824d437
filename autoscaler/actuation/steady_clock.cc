#include "autoscaler/actuation/steady_clock.h"

#include <fstream>

namespace plimsoll::autoscaler {

std::string BootId() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace plimsoll::autoscaler
