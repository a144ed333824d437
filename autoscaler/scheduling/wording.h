#pragma once

#include <string>

#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/filter.h"

namespace plimsoll::autoscaler {

// The kube-scheduler plugin's name, or "Unsupported".
const char* FilterName(Filter filter);

// Why the shape fits no node at all. Its `refused_everywhere` must be set.
std::string DescribeRefusedEverywhere(const Snapshot& snapshot, const Shape& shape);

// Why `filter`, which FirstFailingFilter returned for the pod's shape and the node, refuses.
std::string DescribeRefusal(const Draft& draft, PodId pod, NodeId node, Filter filter);

}  // namespace plimsoll::autoscaler
