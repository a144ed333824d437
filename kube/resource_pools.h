#pragma once

// ResourceSlices as the pools that they make up, and which of those a node has published.

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

struct ResourcePool {
  using Slices = absl::InlinedVector<const ResourceSlice*, 2>;

  const std::string& driver() const { return slices.front()->driver; }
  const std::string& name() const { return slices.front()->pool; }

  Slices slices;  // Those of its highest generation, by name. Not empty.
  Slices older;
  bool complete = true;
};

// By driver and name, which is the order in which kube-scheduler tries them.
std::vector<ResourcePool> PoolsOf(const std::vector<ResourceSlice>& slices);

inline const DeviceNodes& NodesOf(const ResourceSlice& slice, const Device& device) {
  return device.nodes ? *device.nodes : slice.nodes;
}

// A template stands for nodes of other names, so give it none.
bool Selects(const NodeSelector& selector, const Labels& labels, std::string_view node_name);

// What Node::pool_drivers should be, for each of the nodes.
std::vector<std::vector<std::string>> PoolDriversOf(const Objects& objects);
void SetPoolDrivers(Objects& objects);

// Whether a node that has these pools has as many of each driver as a new node is `promised`.
bool HasPublished(const std::vector<std::string>& pool_drivers,
                  const std::vector<ResourceSlice>& promised);

inline bool IsGpuDriver(std::string_view driver) { return driver.find("gpu") != driver.npos; }

// The partitions of one card count as one.
int64_t CountGpus(const std::vector<ResourceSlice>& slices);

}  // namespace plimsoll::kube
