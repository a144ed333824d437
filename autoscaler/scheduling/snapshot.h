#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "autoscaler/scheduling/class_set.h"
#include "autoscaler/scheduling/device_model.h"
#include "autoscaler/scheduling/ids.h"
#include "autoscaler/scheduling/shape.h"
#include "autoscaler/scheduling/topology.h"
#include "autoscaler/scheduling/volumes.h"
#include "base/lookup.h"
#include "kube/selector_index.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

struct SnapshotInput {
  struct Template {
    const kube::Node* node;
    // A node like it. New nodes run its mirror pods too, and the pods of DaemonSets that are not
    // among the objects.
    NodeId model = kNone;
    const std::map<std::string, int32_t>* volume_limits = nullptr;  // By CSI driver.
  };

  const kube::Objects* objects = nullptr;
  std::vector<const kube::Node*> nodes;  // Stand in for objects->nodes.
  std::vector<Template> templates;
  // Pods that exist only to keep room, each so many times. They take the ids after the objects'.
  std::vector<std::pair<const kube::Pod*, int32_t>> stand_ins;
  // Pods of lower priority give up their room to any other that may preempt.
  int32_t expendable_below = std::numeric_limits<int32_t>::min();
  int threads = 1;
  // It keeps no pointer to a pod or a workload, so that a SnapshotUpdater can follow them.
  bool lasting = false;
};

// The pods that have each number, in order.
using PodLists = std::vector<std::vector<PodId>>;

// A cluster at one moment, reduced to shapes, classes and columns. It points into its input, and
// does not change during a plan: a Draft holds what the plan does to it.
struct Snapshot {
  struct Column {
    std::string name;  // A resource, or a CSI driver whose volumes are limited.
    bool is_volume_limit = false;
    // It repeats another column for pods that may not preempt, and expendable pods use it up too.
    bool without_preemption = false;
    bool counts_devices = false;  // Of a DeviceClass, on the nodes that do not report the resource.
  };
  // A registered node or a template.
  struct Row {
    const kube::Node* node;
    ClassId node_class;
    absl::InlinedVector<int64_t, 4> allocatable;  // By column.
    absl::InlinedVector<DomainId, 2> domains;     // By topology key.
    LayoutId layout = 0;
  };
  struct Template {
    Row row;
    std::vector<ShapeId> daemons;  // The pods that each new node starts with.
  };

  // A pod that is on a node has the shape in which it would be made again,
  const Shape& ShapeOf(PodId pod) const { return shapes[shape_of[pod]]; }
  // and may take less where it is.
  ShapeId RunningShapeOf(PodId pod) const {
    if (running_shapes.empty()) return shape_of[pod];
    return FindOr(running_shapes, pod, shape_of[pod]);
  }
  bool IsStandIn(PodId pod) const { return pod >= pods->size(); }
  const kube::Pod& PodAt(PodId pod) const {
    return IsStandIn(pod) ? *stand_ins[pod - pods->size()] : (*pods)[pod];
  }
  bool IsServedByDra(ColumnId column, const Row& row) const;

  absl::Span<const PodId> Residents(NodeId node) const { return residents[node]; }
  absl::Span<const PodId> PodsOf(ShapeId shape) const { return pods_by_shape[shape]; }

  // kNone if there is none. The nodes must have been given in order of name.
  NodeId FindNode(std::string_view name) const;

  std::vector<Column> columns;
  std::vector<Row> nodes;
  std::vector<Template> templates;
  std::vector<ClassSet> class_sets;
  ClassId class_count = 0;
  Topology topology;

  const std::vector<kube::Pod>* pods = nullptr;
  std::vector<std::pair<PodId, kube::Pod>> recreated_pods;
  absl::flat_hash_map<PodId, ShapeId> running_shapes;
  std::unique_ptr<const VolumeResolver> volumes;
  std::vector<const kube::Pod*> stand_ins;  // They are in none of the lists of pods below.
  std::unique_ptr<DeviceModel> devices;     // Null if the cluster has nothing of DRA.
  std::vector<Shape> shapes;
  std::vector<kube::Pod> shape_pods;  // If it is lasting, what the shapes point to.
  // Only for the selectors of pods' constraints and of PDBs, since other labels do not split
  // shapes.
  std::unique_ptr<kube::LabelIndex> shape_index;
  std::vector<VolumeNeeds> volume_needs;
  std::vector<std::pair<NodeId, SharedVolume>> standing_volumes;

  std::vector<ShapeId> shape_of;  // By pod. kNone for a finished one.
  std::vector<NodeId> home_of;    // By pod. kNone unless it is bound to a registered node.
  std::vector<PodId> pending;
  PodLists residents;  // By node.
  PodLists pods_by_shape;
};

// Whether the node runs nothing but DaemonSet and mirror pods.
bool IsIdle(const Snapshot& snapshot, NodeId node);

std::unique_ptr<Snapshot> TakeSnapshot(const SnapshotInput& input);

}  // namespace plimsoll::autoscaler
