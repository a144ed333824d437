#pragma once

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"

namespace plimsoll::kube {

// Waits for another thread. The deadline is only there so that a failure ends.
inline bool Eventually(absl::FunctionRef<bool()> holds) {
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (absl::Now() < deadline) {
    if (holds()) return true;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return false;
}

}  // namespace plimsoll::kube
