// Sets a provider's readings against the cluster's Nodes. Does no I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "autoscaler/groups/registry/provider_reading.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

struct Membership {
  std::vector<const kube::Node*> nodes;
  std::vector<const kube::Node*> node_of;  // By instance. Null for one that has no Node.
  int64_t matched = 0;                     // How many of `nodes` are in `node_of`.
};

struct Joined {
  std::vector<Membership> groups;           // One for each reading.
  std::vector<const kube::Node*> unlisted;  // The nodes that no instance stands for.
  // Those whose machine has registered again under another name. Deleting one would end the other.
  std::vector<const kube::Node*> superseded;
};

// Joins each instance to the Node that has its ID, however the two spell it.
Joined JoinById(const std::vector<const GroupReading*>& readings,
                const std::vector<kube::Node>& nodes);

// Moves the unlisted nodes that the provider claims into their groups. Returns warnings.
std::vector<std::string> JoinByClaim(const std::vector<const GroupReading*>& readings,
                                     const Claims& claims, Joined& joined);

// Whether the node could be one of the group's, going by its labels alone.
bool LooksLikeMember(const kube::Node& node, const GroupReading& reading);

}  // namespace plimsoll::autoscaler
