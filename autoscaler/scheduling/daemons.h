// The pods that a new node starts with.
#pragma once

#include <vector>

#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// Sets each template's daemons. `template_shapes` has the shape of each DaemonSet's pod template.
// The rest of the snapshot must be complete.
void AddDaemons(const SnapshotInput& input, const std::vector<const kube::Workload*>& daemon_sets,
                const std::vector<ShapeId>& template_shapes, Snapshot& snapshot);

}  // namespace plimsoll::autoscaler
