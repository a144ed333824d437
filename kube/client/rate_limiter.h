#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "absl/time/time.h"

namespace plimsoll::kube {

// A token bucket that gives each caller its own turn, so one that wakes late delays no other.
// Thread-safe.
class RateLimiter {
 public:
  // A `qps` that is not positive sets no limit.
  RateLimiter(double qps, int32_t burst)
      : interval_(qps > 0 ? absl::Seconds(1 / qps) : absl::ZeroDuration()),
        allowance_(interval_ * std::max(burst, 1)) {}

  // Takes a token, and returns how long after `now` it may be used.
  absl::Duration Reserve(absl::Duration now) {
    const std::lock_guard lock(mutex_);
    full_at_ = std::max(full_at_, now) + interval_;
    return std::max(full_at_ - allowance_ - now, absl::ZeroDuration());
  }

 private:
  const absl::Duration interval_;
  const absl::Duration allowance_;
  std::mutex mutex_;
  absl::Duration full_at_ = -absl::InfiniteDuration();
};

}  // namespace plimsoll::kube
