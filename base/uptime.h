#pragma once

#include <ctime>

#include "absl/time/time.h"

namespace plimsoll {

// The time on a clock that is never set back or forward. Unlike std::chrono::steady_clock it runs
// on while the machine is suspended, as a Lease does.
inline absl::Duration Uptime() {
  timespec time = {};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return absl::DurationFromTimespec(time);
}

}  // namespace plimsoll
