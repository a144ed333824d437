#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/scheduling/ids.h"
#include "autoscaler/scheduling/shape.h"
#include "autoscaler/scheduling/volumes.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// Whether the pod lives and dies with its node: a DaemonSet's, or a mirror pod.
bool GoesWithNode(const kube::Pod& pod);

struct PodShapes {
  std::vector<Shape> shapes;  // Not compiled: they have no requests, classes or counters.
  std::unique_ptr<const VolumeResolver> volumes;
  std::vector<VolumeNeeds> volume_needs;

  std::vector<ShapeId> shape_of;  // By pod. kNone if finished.
  std::vector<NodeId> home_of;    // By pod. kNone if not on one of the nodes.
  std::vector<ShapeId> extra_shapes;
  std::vector<PodId> pending;
  std::vector<PodId> with_claims;  // The extra pods are numbered after the others.
};

// Sorts the objects' pods, and `extra` ones that are on no node, into shapes. This is the only pass
// that reads every pod.
PodShapes GroupIntoShapes(const kube::Objects& objects, const std::vector<const kube::Pod*>& extra,
                          const std::vector<const kube::Node*>& nodes, int threads);

// Tells which of some shapes GroupIntoShapes would give a pod. It points into them.
class ShapeFinder {
 public:
  ShapeFinder(const std::vector<Shape>& shapes, const kube::Objects& objects);

  // kNone if it would be another, or the pod has volumes or claims, whose needs depend on other
  // pods.
  ShapeId Find(const kube::Pod& pod) const;

 private:
  size_t HashOf(const kube::Pod& pod) const;
  bool HaveSameLabels(const kube::Pod& a, const kube::Pod& b) const;

  const std::vector<Shape>& shapes_;
  absl::flat_hash_set<std::string> selected_keys_;
  absl::flat_hash_map<size_t, std::vector<ShapeId>> by_hash_;
};

}  // namespace plimsoll::autoscaler
