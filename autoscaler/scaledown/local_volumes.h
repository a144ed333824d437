#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// The PersistentVolumes that are in use, and whose data is on a node's own disks.
class LocalVolumes {
 public:
  explicit LocalVolumes(const kube::Objects& objects);

  // One that would go with the node, whether or not a pod has it mounted. Null if there is none.
  const kube::PersistentVolume* On(const kube::Node& node) const;
  // Whether the pod's claim is bound to a hostPath volume that does not say which node it is on.
  bool IsHostPath(const kube::Pod& pod, const kube::Volume& volume) const;

 private:
  void FindNodes(const std::vector<const kube::PersistentVolume*>& volumes,
                 const std::vector<kube::Node>& nodes);

  absl::flat_hash_map<std::string_view, const kube::PersistentVolume*> by_node_;
  absl::flat_hash_set<std::string> host_path_claims_;
};

}  // namespace plimsoll::autoscaler
