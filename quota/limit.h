// Turns a quota, or the Totals, into limits that can be enforced whatever was written.
#pragma once

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/quota/totals.h"
#include "quota/accounts.h"
#include "quota/symbol.h"

namespace plimsoll::quota {

struct Limit {
  Symbol resource;
  int64_t soft = kUnlimited;  // Never above `hard`.
  int64_t hard = kUnlimited;
  int64_t minimum = 0;
  // So that a limit is shown with the suffixes that it was written with.
  kube::Quantity::Format soft_format = kube::Quantity::Format::kDecimal;
  kube::Quantity::Format hard_format = kube::Quantity::Format::kDecimal;
  kube::ScaleReasons exempt;

  bool IsOnPrice() const { return resource.text() == kube::kPricePerHour; }
  int64_t At(Bound bound) const { return bound == Bound::kSoft ? soft : hard; }
  kube::Quantity QuantityAt(Bound bound) const;
};

using Limits = absl::InlinedVector<Limit, 4>;

// An invalid quota fails closed: a limit is rounded down to what is valid, and a bad term is left
// out, so that it matches every node.
struct Rules {
  absl::InlinedVector<const kube::Requirement*, 4> requirements;  // These point into the quota.
  Limits limits;
  std::string problem;  // The first one found.
};

Rules RulesOf(const kube::CapacityQuota& quota, SymbolTable& symbols);
Limits LimitsOf(const Totals& totals, SymbolTable& symbols);

}  // namespace plimsoll::quota
