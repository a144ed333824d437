// Objects are scattered over far more memory than a cache holds, so a pass over thousands mostly
// waits for one pointer after another. These fetch a batch's parts side by side, just before use.
#pragma once

#include "absl/types/span.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// Their selectors and limits.
void Prefetch(absl::Span<const kube::CapacityQuota> quotas);
// Their labels and capacities.
void Prefetch(absl::Span<const kube::Node* const> nodes);

}  // namespace plimsoll::autoscaler
