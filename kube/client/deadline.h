#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/clock.h"

namespace plimsoll::kube {

// How long a call may wait: until its time is up, or either of two flags is raised.
class Deadline {
 public:
  Deadline(absl::Duration timeout, const std::atomic<bool>& cancelled,
           const std::atomic<bool>& stopped)
      : deadline_(Uptime() + timeout), cancelled_(cancelled), stopped_(stopped) {}

  absl::Duration Left() const { return deadline_ - Uptime(); }

  // For a call that cannot tell a quiet server from a dead one: it ends when this count of other
  // calls' timeouts next rises.
  void EndOnOtherTimeouts(const std::atomic<uint64_t>& timeouts) {
    timeouts_ = &timeouts;
    timeouts_before_ = timeouts;
  }

  // OK, Cancelled, DeadlineExceeded or Unavailable.
  absl::Status Check() const {
    if (cancelled_ || stopped_) return absl::CancelledError("cancelled");
    if (Left() <= absl::ZeroDuration()) return absl::DeadlineExceededError("timed out");
    if (timeouts_ != nullptr && *timeouts_ != timeouts_before_)
      return absl::UnavailableError("given up, as the server left another call unanswered");
    return absl::OkStatus();
  }

  // How long to block before the next Check.
  absl::Duration Slice() const {
    return std::clamp(Left(), absl::Milliseconds(1), absl::Milliseconds(200));
  }

 private:
  absl::Duration deadline_;
  const std::atomic<bool>& cancelled_;
  const std::atomic<bool>& stopped_;
  const std::atomic<uint64_t>* timeouts_ = nullptr;
  uint64_t timeouts_before_ = 0;
};

}  // namespace plimsoll::kube
