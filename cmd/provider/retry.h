// What the stand-ins for machines and kubelets do about a call that failed.
#pragma once

#include <iostream>
#include <mutex>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace plimsoll::provider {

inline constexpr absl::Duration kRetryInterval = absl::Milliseconds(500);

// Prints failures, but few enough that an outage does not flood the terminal. Thread-safe.
class Warnings {
 public:
  void Note(const absl::Status& failure) {
    const std::lock_guard lock(mutex_);
    if (absl::IsCancelled(failure) || absl::Now() < quiet_until_) return;
    quiet_until_ = absl::Now() + absl::Seconds(5);
    std::cerr << absl::StrCat("warning: will try again: ", failure.message(), "\n");
  }

 private:
  std::mutex mutex_;
  absl::Time quiet_until_ = absl::InfinitePast();
};

}  // namespace plimsoll::provider
