#pragma once

// kube-scheduler's search for devices, on one node.

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "autoscaler/scheduling/device_model.h"

namespace plimsoll::autoscaler {

// What is in use of the devices that a node can reach.
class DeviceUsage {
 public:
  DeviceUsage(const DeviceModel& model, const DeviceModel::Layout& layout);

  // Counts the holding's picks that are cluster-wide, or else those that are not.
  void Add(const DeviceModel::Holding& holding, bool cluster_wide);

  // `share` is kNone unless the device allows multiple allocations.
  void Count(size_t position, uint32_t share, int sign);

  int32_t Users(size_t position) const { return users_[position]; }
  bool HasRoom(size_t position, uint32_t share) const;  // In its counters and its capacity.

  // From 0 to 1, of the node's own devices of the driver. Partitions go by their counters.
  double ShareInUse(std::string_view driver) const;

 private:
  int64_t Left(uint32_t counter) const;
  void CountCounters(const DeviceModel::CounterUses& uses, int sign);
  double ShareInUse(size_t position) const;

  const DeviceModel& model_;
  const DeviceModel::Layout& layout_;
  absl::InlinedVector<int32_t, 16> users_;
  absl::flat_hash_map<size_t, std::vector<int64_t>> consumed_;  // By position.
  absl::flat_hash_map<uint32_t, int64_t> counters_used_;
};

struct DeviceAllocation {
  bool fits = false;
  bool gave_up = false;
  std::string error;  // If set, kube-scheduler would give up on the pod, on every node.
  absl::InlinedVector<DeviceModel::Holding, 1> holdings;  // One for each claim, if it fits.
};

// Solves the claims together, and takes the first solution. A search that takes very long finds
// none, as kube-scheduler's times out.
DeviceAllocation AllocateDevices(const DeviceModel& model, const DeviceModel::Layout& layout,
                                 absl::Span<const ClaimId> claims, DeviceUsage usage);

}  // namespace plimsoll::autoscaler
