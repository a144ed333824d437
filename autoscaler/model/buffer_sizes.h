#pragma once

#include <vector>

#include "autoscaler/model/stand_ins.h"

namespace plimsoll::autoscaler {

// Works out what each CapacityBuffer's pods are like, and how many it wants. Oldest first.
std::vector<StandIns> StandInsOfBuffers(const kube::Objects& objects, const PlanOptions& options);

}  // namespace plimsoll::autoscaler
