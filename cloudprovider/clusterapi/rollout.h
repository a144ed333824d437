// A MachineDeployment that is replacing its Machines.
#pragma once

#include <vector>

#include "cloudprovider/clusterapi/objects.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::clusterapi {

// True from the change of its template, even before Cluster API has made the new MachineSet.
bool IsRollingOut(const Scalable& deployment, const std::vector<const Scalable*>& sets,
                  absl::Time now);

// Whether its rollouts are paused with a change waiting, so that it would grow by an older
// template.
bool HasPausedChange(const Scalable& deployment, const std::vector<const Scalable*>& sets);

// Sets the surge, and lowers the maximum to a size at which that surge still holds.
void AllowForSurge(const Scalable& deployment, cloudprovider::Group& spec);

}  // namespace plimsoll::clusterapi
