// The part of the ledger that outlasts the work in it. It is compressed, since it grows with the
// cluster and the ledger is an annotation.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "autoscaler/groups/learnt.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::autoscaler {

struct LedgerMemory {
  Learnt learnt;
  // Only their names, selectors and hard limits are stored.
  std::vector<kube::CapacityQuota> hard_quotas;
};

inline constexpr size_t kMostMemoryBytes = 96 << 10;

// Leaves out what is most easily learnt again, until it fits.
std::string EncodeMemory(LedgerMemory memory);

// Empty text is an empty memory.
absl::StatusOr<LedgerMemory> DecodeMemory(const std::string& text);

}  // namespace plimsoll::autoscaler
