#pragma once

#include "autoscaler/simulation/pod_table.h"
#include "autoscaler/simulation/store.h"

namespace plimsoll::autoscaler::simulation {

// kube-scheduler without preemption: binds pending pods to ready nodes in order of priority and
// arrival, and provisions their waiting claims. Returns whether it newly found a pod unschedulable.
bool BindPendingPods(Store& store, PodTable& pods, int threads);

}  // namespace plimsoll::autoscaler::simulation
