#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plimsoll/kube/device.h"
#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/quantity.h"
#include "plimsoll/kube/taint.h"

namespace plimsoll::kube {

struct Node {
  ObjectMeta meta;
  std::string provider_id;
  bool unschedulable = false;
  std::vector<Taint> taints;
  ResourceList capacity;     // What quotas count.
  ResourceList allocatable;  // What pods may use. None fits unless it has "pods".
  // Ready is True, and neither DiskPressure nor NetworkUnavailable is.
  bool ready = true;
  std::vector<std::string> declared_features;
  // Set while Ready is not True, if its condition says since when.
  std::optional<absl::Time> not_ready_since;

  // Only for a node that does not exist yet: the slices that it will publish.
  std::vector<ResourceSlice> resource_slices;
  // The driver of each complete pool that it has published, sorted. The planner fills this in.
  std::vector<std::string> pool_drivers;

  bool operator==(const Node&) const = default;
};

}  // namespace plimsoll::kube
