#pragma once

#include "base/clock.h"

namespace plimsoll::autoscaler {

// Tells the time that the wall clock would, had nobody set it since.
class SteadyClock final : public Clock {
 public:
  // `wall` must outlive it.
  explicit SteadyClock(const Clock& wall) : wall_(wall), booted_(wall.Now() - wall.Uptime()) {}

  absl::Time Now() const override { return booted_ + wall_.Uptime(); }
  absl::Duration Uptime() const override { return wall_.Uptime(); }
  // Nothing that it times ever sleeps.
  void SleepUntil(absl::Time /*wake*/) override {}

  // How far the wall clock is ahead of this one.
  absl::Duration Drift() const { return wall_.Now() - Now(); }
  void Step(absl::Duration by) { booted_ += by; }

 private:
  const Clock& wall_;
  absl::Time booted_;
};

}  // namespace plimsoll::autoscaler
