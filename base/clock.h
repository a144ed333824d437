#pragma once

#include <ctime>
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/small_file.h"

namespace plimsoll {

// The time on a clock that is never set back or forward. Unlike std::chrono::steady_clock it runs
// on while the machine is suspended, as a Lease does.
inline absl::Duration Uptime() {
  timespec time = {};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return absl::DurationFromTimespec(time);
}

// Names this boot of the machine, whose processes share that clock. Empty if unknown.
inline std::string BootId() {
  return ReadSmallFile("/proc/sys/kernel/random/boot_id", 64).value_or("").substr(0, 36);
}

// The one source of time, so that a simulation can supply its own.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual absl::Time Now() const = 0;
  virtual void SleepUntil(absl::Time wake) = 0;
  // The time on a clock that nobody sets. Only the difference between two readings has a meaning.
  virtual absl::Duration Uptime() const { return Now() - absl::UnixEpoch(); }
};

// Thread-safe.
class RealClock final : public Clock {
 public:
  absl::Time Now() const override { return absl::Now(); }
  void SleepUntil(absl::Time wake) override { stopping_.WaitForNotificationWithDeadline(wake); }
  absl::Duration Uptime() const override { return plimsoll::Uptime(); }

  // Ends every sleep, now and later, so that a program can exit. Call it once at most.
  void StopSleeping() { stopping_.Notify(); }

 private:
  absl::Notification stopping_;
};

}  // namespace plimsoll
