#include "autoscaler/scheduling/snapshot.h"

#include <algorithm>

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/daemons.h"
#include "autoscaler/scheduling/device_compiler.h"
#include "autoscaler/scheduling/interner.h"
#include "autoscaler/scheduling/node_classes.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/scheduling/recreated_pods.h"
#include "autoscaler/scheduling/requests.h"
#include "autoscaler/scheduling/shape_compiler.h"
#include "base/parallel.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<const kube::Workload*> DaemonSets(const kube::Objects& objects) {
  std::vector<const kube::Workload*> sets;
  for (const kube::Workload& workload : objects.workloads) {
    if (workload.kind == "DaemonSet" && !workload.meta.deleted) sets.push_back(&workload);
  }
  return sets;
}

Snapshot::Row MakeRow(const Snapshot& snapshot, const kube::Node& node, ClassId node_class,
                      const std::map<std::string, int32_t>* volume_limits) {
  Snapshot::Row row = {&node, node_class};
  row.domains.assign(snapshot.topology.keys.size(), kNone);
  for (const Snapshot::Column& column : snapshot.columns) {
    int64_t amount = kBoundless;
    if (!column.is_volume_limit) {
      amount = SchedulerAmount(node.allocatable, column.name);
    } else if (volume_limits != nullptr && volume_limits->contains(column.name)) {
      amount = volume_limits->at(column.name);
    }
    // A request that was cut to kBoundless must not fit.
    row.allocatable.push_back(std::min(amount, kBoundless - 1));
  }
  return row;
}

void MakeRows(const SnapshotInput& input, const std::vector<ClassId>& class_of, int threads,
              Snapshot& snapshot) {
  absl::flat_hash_map<std::string_view, const kube::CsiNode*> csi_nodes;
  for (const kube::CsiNode& csi : input.objects->csi_nodes) csi_nodes[csi.meta.name] = &csi;
  snapshot.nodes.resize(input.nodes.size());
  ParallelFor(input.nodes.size(), threads, [&](size_t id, int) {
    const kube::Node& node = *input.nodes[id];
    const auto csi = csi_nodes.find(node.meta.name);
    snapshot.nodes[id] = MakeRow(snapshot, node, class_of[id],
                                 csi == csi_nodes.end() ? nullptr : &csi->second->volume_limits);
  });
  auto node_class = class_of.begin() + std::ssize(input.nodes);
  for (const SnapshotInput::Template& kind : input.templates) {
    snapshot.templates.push_back(
        {MakeRow(snapshot, *kind.node, *node_class++, kind.volume_limits)});
  }
}

void NumberDomains(Snapshot& snapshot, KeyId id) {
  Topology::Key& key = snapshot.topology.keys[id];
  Interner<std::string_view> values;
  uint32_t labelled = 0;
  const auto number = [&](Snapshot::Row& row) {
    const auto label = row.node->meta.labels.find(key.label);
    if (label == row.node->meta.labels.end()) return;
    row.domains[id] = values.Intern(label->second);
    ++labelled;
  };
  for (Snapshot::Row& row : snapshot.nodes) number(row);
  key.per_node = key.is_hostname && labelled == values.size();
  for (Snapshot::Template& kind : snapshot.templates) number(kind.row);
  key.domains = values.size();
}

void AddStandingVolumes(const SnapshotInput& input, ShapeCompiler& compiler, Snapshot& snapshot) {
  if (snapshot.volumes->standing().empty()) return;
  absl::flat_hash_map<std::string_view, NodeId> ids;
  for (NodeId id = 0; id < input.nodes.size(); ++id) ids[input.nodes[id]->meta.name] = id;
  for (const auto& [node, attachment] : snapshot.volumes->standing()) {
    const auto id = ids.find(node);
    if (id != ids.end())
      snapshot.standing_volumes.emplace_back(id->second, compiler.Share(attachment));
  }
}

// Each pod of a DaemonSet names its own node, which would make every node a class of its own. So a
// shape that can only stay where it is gets no verdicts.
std::vector<bool> ShapesThatSeekNodes(const Snapshot& snapshot,
                                      const std::vector<ShapeId>& daemons) {
  std::vector<bool> seeks;
  for (const Shape& shape : snapshot.shapes) seeks.push_back(!shape.goes_with_node);
  for (const PodId pod : snapshot.pending) seeks[snapshot.shape_of[pod]] = true;
  for (const ShapeId daemon : daemons) seeks[daemon] = true;
  return seeks;
}

// By shape, whether it takes room and cannot count on preempting. The scheduler tries a node with
// all its victims gone, which fails a pod that has an affinity to one.
std::vector<bool> WithoutPreemption(const Snapshot& snapshot) {
  std::vector<bool> counts_expendable(snapshot.topology.counters.size());
  for (const Shape& shape : snapshot.shapes) {
    if (shape.takes_room) continue;
    for (const CounterId counter : shape.counted_by) counts_expendable[counter] = true;
  }
  std::vector<bool> waits;
  for (const Shape& shape : snapshot.shapes) {
    const bool needs_victim = std::any_of(shape.drawn_to.begin(), shape.drawn_to.end(),
                                          [&](CounterId id) { return counts_expendable[id]; });
    waits.push_back(shape.takes_room && (!shape.pod->spec.may_preempt || needs_victim));
  }
  return waits;
}

constexpr TokenId kTwin = TokenId{1} << 31;

// An expendable pod holds a twin of each port, which only those that cannot preempt need free.
void AddPortsWithoutPreemption(const std::vector<bool>& waits, Snapshot& snapshot) {
  for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
    Shape& shape = snapshot.shapes[id];
    if (!shape.takes_room) {
      for (TokenId& port : shape.ports_held) port |= kTwin;
    } else if (waits[id]) {
      for (const TokenId port : std::vector(shape.ports_needed_free))
        shape.ports_needed_free.push_back(port | kTwin);
    }
  }
}

// A volume that is counted by its token takes a place in its column's twin too.
void AddTwinVolumes(const std::vector<ColumnId>& twin_of, Snapshot& snapshot) {
  const auto twin = [&](SharedVolume volume) {
    return SharedVolume{volume.token | kTwin, twin_of[volume.column]};
  };
  for (Shape& shape : snapshot.shapes) {
    for (const SharedVolume volume : std::vector(shape.shared_volumes)) {
      if (twin_of[volume.column] != kNone) shape.shared_volumes.push_back(twin(volume));
    }
  }
  for (const auto& [node, volume] : std::vector(snapshot.standing_volumes)) {
    if (twin_of[volume.column] != kNone) snapshot.standing_volumes.emplace_back(node, twin(volume));
  }
}

// To a pod that cannot preempt, an expendable pod's room is not free.
void AddColumnsWithoutPreemption(const std::vector<bool>& waits, Snapshot& snapshot) {
  if (std::find(waits.begin(), waits.end(), true) == waits.end()) return;
  std::vector<ColumnId> twin_of(snapshot.columns.size(), kNone);
  for (const Shape& shape : snapshot.shapes) {
    for (const Request& request : shape.requests) {
      if (shape.takes_room || twin_of[request.column] != kNone) continue;
      twin_of[request.column] = static_cast<ColumnId>(snapshot.columns.size());
      Snapshot::Column twin = snapshot.columns[request.column];
      twin.without_preemption = true;
      snapshot.columns.push_back(std::move(twin));
    }
  }
  for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
    Shape& shape = snapshot.shapes[id];
    for (const Request& request : shape.requests) {
      if (twin_of[request.column] != kNone)
        shape.also_takes.push_back({twin_of[request.column], request.amount});
    }
    if (!waits[id]) continue;
    shape.requests.insert(shape.requests.end(), shape.also_takes.begin(), shape.also_takes.end());
    shape.also_takes.clear();
  }
  AddTwinVolumes(twin_of, snapshot);
}

void AddStandIns(const SnapshotInput& input, const std::vector<ShapeId>& shapes,
                 Snapshot& snapshot) {
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto [pod, count] = input.stand_ins[i];
    snapshot.stand_ins.insert(snapshot.stand_ins.end(), count, pod);
    snapshot.shape_of.insert(snapshot.shape_of.end(), count, shapes[i]);
  }
  snapshot.home_of.resize(snapshot.shape_of.size(), kNone);
}

// A pod's number is below `count`, or kNone.
PodLists ListPods(const std::vector<uint32_t>& number_of, size_t count) {
  std::vector<uint32_t> sizes(count);
  for (const uint32_t number : number_of) {
    if (number != kNone) ++sizes[number];
  }
  PodLists lists(count);
  for (size_t number = 0; number < count; ++number) lists[number].reserve(sizes[number]);
  for (PodId pod = 0; pod < number_of.size(); ++pod) {
    if (number_of[pod] != kNone) lists[number_of[pod]].push_back(pod);
  }
  return lists;
}

void CopyShapePods(Snapshot& snapshot) {
  snapshot.shape_pods.reserve(snapshot.shapes.size());
  for (Shape& shape : snapshot.shapes) shape.pod = &snapshot.shape_pods.emplace_back(*shape.pod);
}

// Compiles the shapes and the topology, and returns the class of each node, then of each template.
std::vector<ClassId> Compile(const SnapshotInput& input, const std::vector<bool>& seeks_node,
                             DeviceCompiler* devices, int threads, Snapshot& snapshot) {
  NodeClasses classes;
  std::vector<ClassId> class_of;
  const auto classify = [&] {
    for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
      RegisterNodeRequirements(snapshot.shapes[id], seeks_node[id], classes);
    }
    std::vector<NodeClasses::Template> templates;
    for (const SnapshotInput::Template& kind : input.templates)
      templates.push_back({kind.node, kind.model == kNone ? nullptr : input.nodes[kind.model]});
    class_of = classes.Classify(input.nodes, templates);
  };
  const auto index_pods = [&] {
    std::vector<const kube::ObjectMeta*> metas;
    for (const Shape& shape : snapshot.shapes) metas.push_back(&shape.pod->meta);
    snapshot.shape_index = std::make_unique<kube::LabelIndex>(std::move(metas));
    snapshot.residents = ListPods(snapshot.home_of, input.nodes.size());
    snapshot.pods_by_shape = ListPods(snapshot.shape_of, snapshot.shapes.size());
  };
  std::vector<kube::ResourceList> requests;
  const auto add_up_requests = [&] {
    for (const Shape& shape : snapshot.shapes) requests.push_back(PodRequests(shape.pod->spec));
  };
  ParallelDo(threads, {classify, index_pods, add_up_requests});

  Interner<ClassSet> class_sets;
  ShapeCompiler compiler(classes, class_sets);
  for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
    Shape& shape = snapshot.shapes[id];
    shape.takes_room = shape.priority >= input.expendable_below;
    if (devices != nullptr) devices->AddRequests(shape, requests[id]);
    compiler.Compile(shape, requests[id], seeks_node[id]);
  }
  AddStandingVolumes(input, compiler, snapshot);
  for (const auto& [name, is_volume_limit] : std::move(compiler).Columns()) {
    snapshot.columns.push_back({name, is_volume_limit});
  }
  snapshot.topology = CompileTopology(snapshot.shapes, *snapshot.shape_index,
                                      input.objects->namespaces, classes, class_sets);
  const std::vector<bool> waits = WithoutPreemption(snapshot);
  AddColumnsWithoutPreemption(waits, snapshot);
  AddPortsWithoutPreemption(waits, snapshot);
  snapshot.class_sets = std::move(class_sets).Values();
  return class_of;
}

}  // namespace

bool Snapshot::IsServedByDra(ColumnId column, const Row& row) const {
  return columns[column].counts_devices &&
         SchedulerAmount(row.node->allocatable, columns[column].name) == 0;
}

NodeId Snapshot::FindNode(std::string_view name) const {
  const auto row = std::partition_point(nodes.begin(), nodes.end(),
                                        [&](const Row& r) { return r.node->meta.name < name; });
  if (row == nodes.end() || row->node->meta.name != name) return kNone;
  return static_cast<NodeId>(row - nodes.begin());
}

bool IsIdle(const Snapshot& snapshot, NodeId node) {
  const absl::Span<const PodId> pods = snapshot.Residents(node);
  return std::all_of(pods.begin(), pods.end(),
                     [&](PodId pod) { return snapshot.ShapeOf(pod).goes_with_node; });
}

std::unique_ptr<Snapshot> TakeSnapshot(const SnapshotInput& input) {
  const std::vector<const kube::Workload*> daemon_sets = DaemonSets(*input.objects);
  auto snapshot = std::make_unique<Snapshot>();
  snapshot->pods = &input.objects->pods;
  snapshot->recreated_pods = PodsThatReturnLarger(*input.objects);
  std::vector<const kube::Pod*> extra;
  for (const kube::Workload* set : daemon_sets) extra.push_back(&set->pod_template);
  for (const auto& [id, pod] : snapshot->recreated_pods) extra.push_back(&pod);
  for (const auto& [pod, count] : input.stand_ins) extra.push_back(pod);
  PodShapes sorted = GroupIntoShapes(*input.objects, extra, input.nodes, input.threads);
  const std::unique_ptr<DeviceCompiler> devices = DeviceCompiler::Start(input, extra, sorted);
  auto recreated_shape = sorted.extra_shapes.begin() + std::ssize(daemon_sets);
  for (const auto& [id, pod] : snapshot->recreated_pods)
    snapshot->running_shapes[id] = std::exchange(sorted.shape_of[id], *recreated_shape++);
  const std::vector<ShapeId> stand_in_shapes(recreated_shape, sorted.extra_shapes.end());
  sorted.extra_shapes.resize(daemon_sets.size());

  snapshot->volumes = std::move(sorted.volumes);
  snapshot->shapes = std::move(sorted.shapes);
  snapshot->volume_needs = std::move(sorted.volume_needs);
  snapshot->shape_of = std::move(sorted.shape_of);
  snapshot->home_of = std::move(sorted.home_of);
  snapshot->pending = std::move(sorted.pending);
  if (input.lasting && devices == nullptr) CopyShapePods(*snapshot);

  const std::vector<bool> seeks_node = ShapesThatSeekNodes(*snapshot, sorted.extra_shapes);
  const int threads = ThreadsFor(input.objects->pods.size(), input.threads);
  const std::vector<ClassId> class_of =
      Compile(input, seeks_node, devices.get(), threads, *snapshot);
  if (!class_of.empty())
    snapshot->class_count = *std::max_element(class_of.begin(), class_of.end()) + 1;
  MakeRows(input, class_of, threads, *snapshot);
  std::vector<Topology::Key>& keys = snapshot->topology.keys;
  ParallelFor(keys.size(), threads,
              [&](size_t key, int) { NumberDomains(*snapshot, static_cast<KeyId>(key)); });
  if (devices != nullptr) std::move(*devices).Finish(*snapshot);
  AddDaemons(input, daemon_sets, sorted.extra_shapes, *snapshot);
  AddStandIns(input, stand_in_shapes, *snapshot);
  if (devices != nullptr) RefuseShapesWithDeviceErrors(*snapshot);
  return snapshot;
}

}  // namespace plimsoll::autoscaler
