#pragma once

#include <string>

#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/filter.h"

namespace plimsoll::autoscaler {

// The kube-scheduler plugin's name, or "Unsupported".
const char* FilterName(Filter filter);

// Why the shape fits no node at all. Its `refused_everywhere` must be set.
std::string DescribeRefusedEverywhere(const Shape& shape);

// Why `filter`, which Refuser returned for these arguments, refuses.
std::string DescribeRefusal(const Draft& draft, const Shape& shape, NodeId node, Filter filter);

}  // namespace plimsoll::autoscaler
