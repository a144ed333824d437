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

// A pod's resource claims as those of a new pod like it would be, with none generated yet.
std::vector<PodResourceClaim> AsWritten(std::vector<PodResourceClaim> claims);

// The controller that a pod names. A ReplicaSet that is named after a Deployment stands for it.
OwnerReference OwningWorkload(const Pod& pod);

// "KIND/NAMESPACE/NAME", or "KIND/NAME" for a cluster-scoped object.
std::string ObjectName(const std::string& kind, const ObjectMeta& meta);
// That of the pod's OwningWorkload, or of the pod itself if it has no controller.
std::string OwnerName(const Pod& pod);

// For each of `workloads`, the places in `pods` of those that it selects, other than finished and
// terminating ones. A workload with an empty selector has the pods that it owns.
std::vector<std::vector<size_t>> SelectPods(const std::vector<const Workload*>& workloads,
                                            const std::vector<Pod>& pods);

// For each workload, how many pods it is short of. None for a DaemonSet, for one that is
// terminating, and for one whose own controller is among the workloads. A workload with an empty
// selector counts the pods that it owns.
std::vector<int32_t> CountMissingPods(const Objects& objects);

// Adds missing[i] pods of workload i under its first free names, and the claims that they lack.
void AddMissingPods(const std::vector<int32_t>& missing, Objects& objects);

// Adds those of `claims` whose names are not taken.
void AddMissingClaims(std::vector<PersistentVolumeClaim> claims, Objects& objects);

}  // namespace plimsoll::kube
