#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cloudprovider/clusterapi/management_cache.h"

namespace plimsoll::clusterapi {

// Marks the Machines of `nodes`, and lowers the group's replicas by as many. It refuses wherever
// Cluster API might then delete another Machine. Calls must not overlap any other resize.
absl::Status DeleteMachines(kube::Client& client, ManagementCache& cache, const Options& options,
                            const std::string& group,
                            const std::vector<cloudprovider::NodeRef>& nodes);

}  // namespace plimsoll::clusterapi
