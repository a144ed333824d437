#pragma once

#include <cstdint>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/kube/disruption_policy.h"

namespace plimsoll::autoscaler {

// The code of a node that a policy keeps.
inline constexpr char kHeldByPolicy[] = "DisruptionPolicy";

// Why a policy does not let a node's disruption begin. It is worded only if it is reported.
struct Hold {
  enum class Kind : uint8_t { kInvalid, kPaused, kWindow, kTooYoung, kTooManyUnhealthy, kBudget };

  // For a policy's status.
  const char* Code() const;
  // The result names no node.
  Kept Describe() const;
  // Also says which of the node's policies has no open window when this hold ends.
  Kept Describe(absl::Span<const kube::DisruptionPolicy* const> others) const;

  Kind kind;
  const kube::DisruptionPolicy* policy;
  kube::ScaleReason reason;
  absl::Time until = absl::InfiniteFuture();
  // For the last two kinds: the nodes that count, and how many may.
  int64_t nodes = 0;
  int64_t most = 0;
  const kube::DisruptionPolicy::Budget* budget = nullptr;
};

}  // namespace plimsoll::autoscaler
