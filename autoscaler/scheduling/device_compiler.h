#pragma once

#include <memory>
#include <string>
#include <vector>

#include "autoscaler/scheduling/device_claims.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// Adds DRA to a snapshot that is being taken. Call the steps in order.
//
// What decides is the search for devices. Beside that each class is a column, of which a pod
// requests the devices that it is sure to need, so that scans and packing see them as a resource.
class DeviceCompiler {
 public:
  // Null if the cluster has nothing of DRA. It splits the shapes by what their pods claim.
  static std::unique_ptr<DeviceCompiler> Start(const SnapshotInput& input,
                                               const std::vector<const kube::Pod*>& extra,
                                               PodShapes& sorted);

  // Gives the shape its extended resources' claims, and adds its devices to `requests`.
  void AddRequests(Shape& shape, kube::ResourceList& requests);

  // Once the snapshot has its rows.
  void Finish(Snapshot& snapshot) &&;

 private:
  struct RunningPod {
    PodId pod;
    ClaimResolver::OwnClaims own;
  };

  DeviceCompiler(const kube::Objects& objects, const std::vector<const kube::Pod*>& users);

  void SetColumns(Snapshot& snapshot) const;

  const kube::Objects& objects_;
  std::unique_ptr<DeviceModel> model_ = std::make_unique<DeviceModel>();
  DeviceMatchers matchers_;
  ClaimResolver resolver_;
  std::vector<RunningPod> running_;
  absl::flat_hash_map<std::string, MatcherId> class_by_column_;
};

// An error in the search on one node makes kube-scheduler give up on a pod altogether. Refuses such
// shapes everywhere. The rest of the snapshot must be complete.
void RefuseShapesWithDeviceErrors(Snapshot& snapshot);

}  // namespace plimsoll::autoscaler
