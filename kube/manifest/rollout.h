// What applying typed workloads and HorizontalPodAutoscalers does to the pods that exist.
#pragma once

#include <vector>

#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

// A workload as the cluster has it, which later input replaces.
struct StoredWorkload {
  Workload workload;
  AdmissionRequest admission;
};

// Removes the pods that typed workloads no longer want: those of another template, and those beyond
// their replicas. The workloads are then short of their new pods. Comes before admission.
void RollOut(const std::vector<StoredWorkload>& stored, ObjectSet& all);

// Gives each workload at least the minReplicas of its HorizontalPodAutoscaler.
void RaiseToMinReplicas(ObjectSet& all);

}  // namespace plimsoll::kube
