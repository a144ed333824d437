// What the status controller sends to the API server.
#pragma once

#include <vector>

#include "absl/time/time.h"
#include "kube/client/client.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/disruption_policy.h"

namespace plimsoll::autoscaler {

using QuotaStatus = kube::CapacityQuota::Status;

// `counted` as it should be stored over `stored`: with other writers' conditions in their places,
// and transition times that move only with a condition's status.
QuotaStatus MergeStatus(QuotaStatus counted, const QuotaStatus& stored, absl::Time now);

kube::Call StatusPatch(const kube::CapacityQuota& quota, const QuotaStatus& stored,
                       const QuotaStatus& wanted);

kube::Call StatusPatch(const kube::ObjectMeta& policy,
                       const kube::DisruptionPolicy::Status& wanted);

}  // namespace plimsoll::autoscaler
