// The pods that workloads stand for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

// The pod that `workload` would create under `name`, with the workload as its controller.
Pod MakePod(const Workload& workload, const std::string& name);

// The unbound claims that would be created for that pod.
std::vector<PersistentVolumeClaim> MakeClaims(const Workload& workload,
                                              const std::string& pod_name);

// The claim that a pod's ephemeral volume gets, from a template named after the volume.
PersistentVolumeClaim MakeEphemeralClaim(PersistentVolumeClaim claim, const std::string& pod_name);

// For each workload, how many pods it is short of. None for a DaemonSet, for one that is
// terminating, and for one whose own controller is among the workloads. A workload with an empty
// selector counts the pods that it owns.
std::vector<int32_t> CountMissingPods(const Objects& objects);

// Adds missing[i] pods of workload i under its first free names, and the claims that they lack.
void AddMissingPods(const std::vector<int32_t>& missing, Objects& objects);

// Adds those of `claims` whose names are not taken.
void AddMissingClaims(std::vector<PersistentVolumeClaim> claims, Objects& objects);

}  // namespace plimsoll::kube
