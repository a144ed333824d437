#pragma once

#include <utility>
#include <vector>

#include "autoscaler/scheduling/ids.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// Whether it could be among the pods below, whatever its owner is like.
bool MayReturnLarger(const kube::Pod& pod);

// The running pods that would ask for more if their owners made them again, each with the pod that
// it would then be. They were resized in place, or their StatefulSet has changed since.
std::vector<std::pair<PodId, kube::Pod>> PodsThatReturnLarger(const kube::Objects& objects);

}  // namespace plimsoll::autoscaler
