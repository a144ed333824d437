#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/device_model.h"

namespace plimsoll::autoscaler {

// Enters the cluster's allocated claims in a model that has its layouts and kinds.
class HoldingRecorder {
 public:
  HoldingRecorder(const std::vector<kube::ResourceClaim>& claims, DeviceModel& model);

  // A running pod's own claim. Returns how many of its devices the node still publishes.
  size_t AddOwn(ClaimId id, const kube::ResourceClaim& claim, NodeId node);

  // The shared claims, and those that hold devices for no pod that is known.
  void AddTheRest();

 private:
  struct Place {
    NodeId node;  // kNone for a device that is cluster-wide.
    uint32_t number;
    const kube::Device* device;
  };

  // `node` is that of the devices, where it is not given.
  HoldingId Add(ClaimId id, const kube::ResourceClaim& claim, NodeId& node);

  const std::vector<kube::ResourceClaim>& claims_;
  DeviceModel& model_;
  std::vector<bool> is_added_;
  // By driver and pool.
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::vector<Place>> pools_;
};

}  // namespace plimsoll::autoscaler
