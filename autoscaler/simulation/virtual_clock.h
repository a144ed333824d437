#pragma once

#include <algorithm>

#include "cloudprovider/clock.h"

namespace plimsoll::autoscaler::simulation {

// Time passes only by sleeping, which takes none.
class VirtualClock final : public cloudprovider::Clock {
 public:
  explicit VirtualClock(absl::Time start) : now_(start) {}

  absl::Time Now() const override { return now_; }
  void SleepUntil(absl::Time wake) override { now_ = std::max(now_, wake); }

 private:
  absl::Time now_;
};

}  // namespace plimsoll::autoscaler::simulation
