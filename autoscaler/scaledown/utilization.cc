#include "autoscaler/scaledown/utilization.h"

#include <algorithm>
#include <string_view>

#include "autoscaler/scaledown/drain_rules.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

const char* GpuResourceOf(const kube::Node& node) {
  for (const char* resource : kube::kGpuResources) {
    if (SchedulerAmount(node.allocatable, resource) > 0) return resource;
  }
  return nullptr;
}

ColumnId FindColumn(const Snapshot& snapshot, std::string_view resource) {
  for (ColumnId column = 0; column < snapshot.columns.size(); ++column) {
    if (snapshot.columns[column].name == resource) return column;
  }
  return kNone;
}

class ResourceUsage {
 public:
  ResourceUsage(const Snapshot::Row& row, ColumnId column)
      : column_(column),
        offered_(column == kNone ? 0 : static_cast<double>(row.allocatable[column])) {}

  void Add(const Shape& shape) { requested_ += RequestOf(shape); }
  // An ignored pod's room is not the node's to offer.
  void Ignore(const Shape& shape) { offered_ -= RequestOf(shape); }
  double Share() const { return requested_ == 0 ? 0 : requested_ / std::max(offered_, 1.0); }

 private:
  double RequestOf(const Shape& shape) const {
    for (const Request& request : shape.requests) {
      if (request.column == column_) return static_cast<double>(request.amount);
    }
    return 0;
  }

  ColumnId column_;
  double offered_;
  double requested_ = 0;
};

}  // namespace

bool IsIdle(const Snapshot& snapshot, NodeId node) {
  const absl::Span<const PodId> pods = snapshot.Residents(node);
  return std::all_of(pods.begin(), pods.end(),
                     [&](PodId pod) { return snapshot.ShapeOf(pod).goes_with_node; });
}

bool CouldEverTake(const Snapshot& snapshot, NodeId node, const Shape& shape) {
  auto free = snapshot.nodes[node].allocatable;
  for (const PodId pod : snapshot.Residents(node)) {
    if (!snapshot.ShapeOf(pod).goes_with_node || !snapshot.ShapeOf(pod).takes_room) continue;
    for (const Request& request : snapshot.ShapeOf(pod).requests)
      free[request.column] -= request.amount;
  }
  return snapshot.class_sets[shape.allowed].Has(snapshot.nodes[node].node_class) &&
         std::all_of(shape.requests.begin(), shape.requests.end(), [&](const Request& request) {
           return request.amount <= free[request.column];
         });
}

Utilization UtilizationOf(const ClusterModel& model, const Draft& draft, NodeId node) {
  static const NodeGroup* const kNoGroup = new NodeGroup();
  const Snapshot& snapshot = *model.snapshot;
  const ScaleDownOptions& options = model.options.scale_down;
  const NodeGroup& group =
      *(model.group_of[node] == kNone ? kNoGroup : model.groups[model.group_of[node]].spec);
  const bool ignores_daemons =
      group.ignore_daemon_set_utilization.value_or(options.ignore_daemon_set_utilization);
  const bool ignores_any = ignores_daemons || options.ignore_mirror_pod_utilization;

  const Snapshot::Row& row = snapshot.nodes[node];
  const char* gpu = GpuResourceOf(*row.node);
  ResourceUsage usages[] = {
      ResourceUsage(row, gpu != nullptr ? FindColumn(snapshot, gpu) : kCpuColumn),
      ResourceUsage(row, gpu != nullptr ? kNone : kMemoryColumn)};
  for (const PodId id : snapshot.Residents(node)) {
    const Shape& shape = snapshot.shapes[snapshot.RunningShapeOf(id)];
    const kube::Pod& pod = model.state.objects.pods[id];
    if (!shape.takes_room || (shape.terminating && IsLongTerminating(pod, model.state.now)))
      continue;
    const bool ignored = shape.goes_with_node && ignores_any &&
                         (pod.meta.annotations.contains(kube::kMirrorAnnotation)
                              ? options.ignore_mirror_pod_utilization
                              : ignores_daemons);
    for (ResourceUsage& usage : usages) ignored ? usage.Ignore(shape) : usage.Add(shape);
  }

  Utilization utilization;
  utilization.now = std::max(usages[0].Share(), usages[1].Share());
  for (const PodId pod : draft.Arrivals(node)) {
    for (ResourceUsage& usage : usages) usage.Add(snapshot.ShapeOf(pod));
  }
  utilization.with_arrivals = std::max(usages[0].Share(), usages[1].Share());
  utilization.threshold =
      gpu != nullptr ? group.gpu_utilization_threshold.value_or(options.gpu_utilization_threshold)
                     : group.utilization_threshold.value_or(options.utilization_threshold);
  return utilization;
}

}  // namespace plimsoll::autoscaler
