// What came of sending a plan's scale-ups to a cloud provider.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace plimsoll::autoscaler {

enum class ApplyOutcome : uint8_t {
  kGrew,
  kGrewInPart,
  kNotGrown,  // The provider refused, and the target has not risen.
  kUnknown,   // The request may have taken effect, or may yet.
  kNotTried,  // No request was sent.
};

inline const char* ToString(ApplyOutcome outcome) {
  constexpr const char* kWords[] = {"grew", "grew in part", "not grown", "unknown", "not tried"};
  return kWords[static_cast<int>(outcome)];
}

struct AppliedScaleUp {
  std::string node_group;
  int32_t delta = 0;
  std::optional<int32_t> target_before;  // As planned.
  std::optional<int32_t> target_after;   // Absent if not tried, or if it could not be read.
  ApplyOutcome outcome = ApplyOutcome::kNotTried;
  absl::Status error;  // Even a group that grew may have one: a call can fail after taking effect.
};

struct ApplyReport {
  std::vector<AppliedScaleUp> scale_ups;  // One for each that was given, in that order.
  absl::Status status;                    // Why it stopped. OK only if all went as planned.
};

}  // namespace plimsoll::autoscaler
