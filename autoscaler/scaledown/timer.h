#pragma once

#include <functional>

#include "absl/time/time.h"

namespace plimsoll::autoscaler {

// A timeout that runs only while its search does. Without a clock, only a zero one runs out.
class Timer {
 public:
  Timer(const std::function<absl::Time()>& clock, absl::Duration timeout)
      : clock_(clock), left_(timeout) {}

  void Start() { started_ = Now(); }
  void Stop() { left_ -= Now() - started_; }
  absl::Duration left() const { return left_; }  // As of the last Stop.
  // Between Start and Stop, from any thread.
  bool Expired() const { return Now() - started_ >= left_; }

 private:
  absl::Time Now() const { return clock_ ? clock_() : absl::UnixEpoch(); }

  const std::function<absl::Time()>& clock_;
  absl::Duration left_;
  absl::Time started_;
};

}  // namespace plimsoll::autoscaler
