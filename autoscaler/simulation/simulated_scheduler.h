#pragma once

#include <vector>

#include "autoscaler/simulation/pod_table.h"
#include "autoscaler/simulation/store.h"

namespace plimsoll::autoscaler::simulation {

struct Scheduled {
  bool marked = false;             // A pod was newly found unschedulable.
  std::vector<PodEntry*> victims;  // They were preempted, and are for the caller to delete.
};

// Tries each pending pod once, as kube-scheduler would.
Scheduled BindPendingPods(Store& store, PodTable& pods, int threads);

}  // namespace plimsoll::autoscaler::simulation
