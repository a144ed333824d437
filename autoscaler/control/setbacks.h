#pragma once

#include "absl/time/time.h"
#include "autoscaler/control/backoff.h"
#include "autoscaler/control/options.h"

namespace plimsoll::autoscaler {

// What has failed lately, so that it is not tried again at once. Lost in a restart.
struct Setbacks {
  explicit Setbacks(const LoopOptions& options)
      : growth(options.health.backoff),
        shrinking({absl::Seconds(20), options.health.backoff.max, absl::Hours(1)}),
        nodes({options.shrink.recheck_timeout, options.health.backoff.max,
               options.health.backoff.reset}) {}

  void ForgetOld(absl::Time now) {
    growth.ForgetOld(now);
    shrinking.ForgetOld(now);
    nodes.ForgetOld(now);
  }

  Backoff<> growth;     // By group.
  Backoff<> shrinking;  // By group: its plugin did not delete or decrease as asked.
  Backoff<> nodes;      // By node: its removal was undone.
};

}  // namespace plimsoll::autoscaler
