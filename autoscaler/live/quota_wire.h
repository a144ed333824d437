// What the status controller sends to the API server, and what it learns from it.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/client/client.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::autoscaler {

using QuotaStatus = kube::CapacityQuota::Status;

// `counted` as it should be stored over `stored`: with other writers' conditions in their places,
// and transition times that move only with a condition's status.
QuotaStatus MergeStatus(QuotaStatus counted, const QuotaStatus& stored, absl::Time now);

kube::Call StatusPatch(const kube::CapacityQuota& quota, const QuotaStatus& stored,
                       const QuotaStatus& wanted);

// Whether the installed CRD has Plimsoll's fields, by the server's OpenAPI document.
absl::StatusOr<bool> HasSupersetCrd(kube::Client& client, const std::string& api_version);

}  // namespace plimsoll::autoscaler
