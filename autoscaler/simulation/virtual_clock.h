#pragma once

#include <algorithm>

#include "base/clock.h"

namespace plimsoll::autoscaler::simulation {

// Time passes only by sleeping, which takes none.
class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(absl::Time start) : now_(start) {}

  absl::Time Now() const override { return now_; }
  void SleepUntil(absl::Time wake) override { now_ = std::max(now_, wake); }

 private:
  absl::Time now_;
};

// One process's clock. Its wall time is off by `error`, which may change, and its uptime is of no
// use to another process.
class ProcessClock final : public Clock {
 public:
  ProcessClock(Clock& truth, const absl::Duration& error)
      : truth_(truth), error_(error), started_(truth.Now()) {}

  absl::Time Now() const override { return truth_.Now() + error_; }
  void SleepUntil(absl::Time wake) override { truth_.SleepUntil(wake - error_); }
  absl::Duration Uptime() const override { return truth_.Now() - started_; }

 private:
  Clock& truth_;
  const absl::Duration& error_;
  const absl::Time started_;
};

}  // namespace plimsoll::autoscaler::simulation
