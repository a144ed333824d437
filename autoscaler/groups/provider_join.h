// Sets a provider's readings against the cluster's Nodes. Does no I/O.
#pragma once

#include <vector>

#include "autoscaler/groups/provider_groups.h"
#include "autoscaler/groups/provider_reading.h"
#include "autoscaler/groups/sources.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// Whether the node could be one of the group's, going by its labels alone.
bool LooksLikeMember(const kube::Node& node, const GroupReading& reading);

// The nodes that no instance stands for. Only these need NodeGroupForNode.
std::vector<const kube::Node*> UnlistedNodes(const std::vector<GroupReading>& readings,
                                             const std::vector<kube::Node>& nodes);

// One group for each reading, in the same order, with its members, template and charge.
ProviderGroups JoinWithNodes(const std::vector<GroupReading>& readings, const Claims& claims,
                             const std::vector<kube::Node>& nodes, const TemplateOptions& options);

}  // namespace plimsoll::autoscaler
