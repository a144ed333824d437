// When a DisruptionPolicy's windows let a disruption begin.
#pragma once

#include "absl/time/time.h"
#include "plimsoll/kube/disruption_policy.h"

namespace plimsoll::autoscaler {

bool IsAllowed(const kube::DisruptionPolicy& policy, kube::ScaleReason reason, absl::Time time);

// The first time from `from` on. InfiniteFuture if there is none. Where windows go on closing each
// other, the search ends early, at a time before which none is open.
absl::Time NextAllowed(const kube::DisruptionPolicy& policy, kube::ScaleReason reason,
                       absl::Time from);

// When a window next opens for any reason after `now`, or the Deny that is in force ends.
absl::Time NextWindow(const kube::DisruptionPolicy& policy, absl::Time now);

}  // namespace plimsoll::autoscaler
