#pragma once

#include <ctime>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace plimsoll::cloudprovider {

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
  // Unlike std::chrono::steady_clock, this one runs on while the machine is suspended.
  absl::Duration Uptime() const override {
    timespec time = {};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return absl::DurationFromTimespec(time);
  }

  // Ends every sleep, now and later, so that a program can exit. Call it once at most.
  void StopSleeping() { stopping_.Notify(); }

 private:
  absl::Notification stopping_;
};

}  // namespace plimsoll::cloudprovider
