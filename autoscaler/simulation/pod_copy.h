#pragma once

#include <string>
#include <vector>

#include "autoscaler/simulation/store.h"

namespace plimsoll::autoscaler::simulation {

// A pod that is yet to be created, with the claims that it lacks.
struct NewPod {
  kube::Pod pod;
  std::vector<kube::PersistentVolumeClaim> claims;
};

// Another pod like `model`, on no node. Claims that are named after the pod are made afresh, but
// for a StatefulSet's when the name stays.
NewPod CopyPod(const kube::Pod& model, const std::string& name, const Store& store);

// "NAMESPACE/NAME" of the claim behind a volume, or empty if it has none.
std::string ClaimKey(const kube::Pod& pod, const kube::Volume& volume);

}  // namespace plimsoll::autoscaler::simulation
