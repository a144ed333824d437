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

// GPUs alone count, as they do where a device plugin reports them. Returns whether there are any.
bool AddDevices(const Draft& draft, NodeId node, std::vector<NeedId> ignored, bool has_gpu_plugin,
                Utilization& use) {
  std::vector<NeedId> absent = ignored;
  for (const PodId pod : draft.Arrivals(node)) {
    if (const NeedId need = draft.snapshot().ShapeOf(pod).devices; need != kNone)
      absent.push_back(need);
  }
  bool has_gpus = false;
  for (const auto& [share, left_out] :
       {std::pair(&use.now, &absent), {&use.with_arrivals, &ignored}}) {
    const DeviceDraft::Shares shares = draft.devices()->SharesInUse(node, *left_out);
    has_gpus = shares.gpus.has_value();
    *share = std::max(
        {has_gpus && !has_gpu_plugin ? 0 : *share, shares.gpus.value_or(0), shares.others});
  }
  return has_gpus;
}

}  // namespace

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
  std::vector<NeedId> ignored_devices;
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
    if (ignored && shape.devices != kNone) ignored_devices.push_back(shape.devices);
  }

  Utilization utilization;
  utilization.now = std::max(usages[0].Share(), usages[1].Share());
  for (const PodId pod : draft.Arrivals(node)) {
    for (ResourceUsage& usage : usages) usage.Add(snapshot.ShapeOf(pod));
  }
  utilization.with_arrivals = std::max(usages[0].Share(), usages[1].Share());
  const bool has_gpu_devices =
      draft.devices() != nullptr &&
      AddDevices(draft, node, std::move(ignored_devices), gpu != nullptr, utilization);
  utilization.threshold =
      gpu != nullptr || has_gpu_devices
          ? group.gpu_utilization_threshold.value_or(options.gpu_utilization_threshold)
          : group.utilization_threshold.value_or(options.utilization_threshold);
  return utilization;
}

}  // namespace plimsoll::autoscaler
