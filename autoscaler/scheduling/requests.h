#pragma once

#include <cstdint>
#include <string_view>

#include "plimsoll/kube/pod.h"

namespace plimsoll::autoscaler {

// More of a resource than any node has. Capping amounts here keeps their sums within int64_t.
inline constexpr int64_t kBoundless = int64_t{1} << 52;

// What NodeResourcesFit charges a pod: containers, sidecars, init containers and overhead.
kube::ResourceList PodRequests(const kube::PodSpec& spec);

// The request that a ResourceQuota's limit of this name is on, or empty if it is on something else.
std::string_view RequestLimitedBy(std::string_view name);

// Rounded up to millicores for cpu and to whole units for the rest, and at most kBoundless.
int64_t SchedulerAmount(std::string_view resource, const kube::Quantity& quantity);
int64_t SchedulerAmount(const kube::ResourceList& list, std::string_view resource);

}  // namespace plimsoll::autoscaler
