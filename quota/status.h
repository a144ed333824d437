#pragma once

#include <cstdint>
#include <string>

#include "plimsoll/kube/capacity_quota.h"
#include "quota/usage_table.h"

namespace plimsoll::quota {

// What a tracker remembers of a CapacityQuota.
struct QuotaRecord {
  UsageTable::AccountIds accounts;
  std::string problem;
  int64_t generation = 0;
  bool alpha = false;  // It was read as v1alpha1.
};

// `unpriced` is what the quota's limit on the price counts without knowing it, if anything.
kube::CapacityQuota::Status MakeStatus(const QuotaRecord& quota, const UsageTable& usage_table,
                                       const std::string& unpriced);

}  // namespace plimsoll::quota
