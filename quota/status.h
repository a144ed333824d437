#pragma once

#include <cstdint>
#include <string>

#include "plimsoll/kube/capacity_quota.h"
#include "quota/books.h"

namespace plimsoll::quota {

// What a tracker remembers of a CapacityQuota.
struct QuotaRecord {
  Books::AccountIds accounts;
  std::string problem;
  int64_t generation = 0;
  bool alpha = false;  // It was read as v1alpha1.
};

kube::CapacityQuota::Status MakeStatus(const QuotaRecord& quota, const Books& books);

}  // namespace plimsoll::quota
