#pragma once

// What kube-scheduler and the claim controller write to ResourceClaims.

#include <vector>

#include "autoscaler/scheduling/draft.h"
#include "autoscaler/simulation/store.h"

namespace plimsoll::autoscaler::simulation {

struct NewAllocation {
  bool for_extended_resources = false;
  kube::ResourceClaim::Allocation allocation;
};

// What a pod of this shape would be given on the node, in the order of its unallocated claims.
std::vector<NewAllocation> AllocationsOn(const Draft& draft, const Shape& shape, NodeId node);

// Makes the pod's claims that are yet to be made, allocates them, and reserves each for the pod.
void AllocateClaims(const std::vector<NewAllocation>& allocations, kube::Pod& pod, Store& store);

// For a pod that is gone: deletes its own claims, and frees those that no other pod reserves.
void ReleaseClaims(const kube::Pod& pod, Store& store);

}  // namespace plimsoll::autoscaler::simulation
