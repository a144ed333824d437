#pragma once

#include <algorithm>

#include "absl/time/time.h"

namespace plimsoll {

// Exponential backoff: how long to wait before each further try.
class RetryDelay {
 public:
  constexpr RetryDelay(absl::Duration first, absl::Duration longest)
      : first_(first), longest_(longest) {}

  absl::Duration Next() { return last_ = std::clamp(2 * last_, first_, longest_); }
  void Reset() { last_ = absl::ZeroDuration(); }

 private:
  absl::Duration first_;
  absl::Duration longest_;
  absl::Duration last_;
};

}  // namespace plimsoll
