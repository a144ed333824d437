// Sends a plan's scale-ups to a cloud provider, once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler {

enum class ApplyOutcome : uint8_t {
  kGrew,
  kGrewInPart,
  kNotGrown,  // The provider refused, and the target did not rise.
  kUnknown,   // The request may have taken effect, or may yet.
  kNotTried,  // No request was sent.
};

// "grew", "grew in part", "not grown", "unknown" or "not tried".
const char* ToString(ApplyOutcome outcome);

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

// `state` is what the plan was made from, with groups from ReadProviderGroups. Sends nothing if any
// group's target has moved since. Reserves quota before each request, never repeats one, judges it
// by a fresh read of the target, and stops at the first that fails or stays unknown.
ApplyReport ApplyScaleUps(cloudprovider::CloudProvider& provider, const ClusterState& state,
                          const PlanOptions& options, const std::vector<ScaleUp>& scale_ups);

}  // namespace plimsoll::autoscaler
