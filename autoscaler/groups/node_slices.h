#pragma once

// The ResourceSlices that a group's next node will publish.

#include <vector>

#include "absl/time/time.h"
#include "autoscaler/groups/group_history.h"
#include "plimsoll/kube/device.h"

namespace plimsoll::autoscaler {

// A driver is taken to have published by this long after its node registered.
inline constexpr absl::Duration kTimeToPublish = absl::Minutes(5);

using Slices = std::vector<kube::ResourceSlice>;

// A node's own slices, without what is true of that node alone.
Slices ForNewNode(const std::vector<const kube::ResourceSlice*>& published);

// What a NodeGroup, a template or Cluster API's annotations on it say.
Slices DeclaredSlices(const GroupFacts& facts);

// `seen`, with what is `promised` of each driver that it lacks. Where it has fewer devices of a
// driver, the rest are unlikely, so that a node with a failed device lowers no charge.
Slices LayOver(const Slices& promised, Slices seen);

}  // namespace plimsoll::autoscaler
