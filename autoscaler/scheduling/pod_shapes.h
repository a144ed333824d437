#pragma once

#include <memory>
#include <vector>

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

}  // namespace plimsoll::autoscaler
