#include "autoscaler/scheduling/draft.h"

#include <algorithm>

#include "autoscaler/scheduling/requests.h"
#include "base/assert.h"
#include "base/lookup.h"
#include "base/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// A node overcommitted this far is full for good, and stopping here rules out overflow.
constexpr int64_t kLeastFree = -(int64_t{1} << 62);

}  // namespace

Draft::Draft(const Snapshot& snapshot, int threads)
    : snapshot_(&snapshot),
      free_(snapshot.columns.size()),
      domains_(snapshot.topology.keys.size()),
      room_(snapshot),
      scope_nodes_(snapshot.topology.scopes.size()),
      place_of_(snapshot.shape_of.size()) {
  counts_.reserve(snapshot.topology.counters.size());
  for (const Topology::Counter& counter : snapshot.topology.counters) {
    counts_.emplace_back(counter.needs_minimum);
  }
  for (const Snapshot::Row& row : snapshot.nodes) AppendRow(row);
  CountResidents(threads);
  for (const auto& [node, volume] : snapshot.standing_volumes) CountVolume(volume, node, 1);
  if (snapshot.devices) devices_.emplace(snapshot);
}

NodeId Draft::AddNode(TemplateId kind) {
  const NodeId node = node_count();
  added_.push_back(kind);
  AppendRow(snapshot_->templates[kind].row);
  for (KeyId key = 0; key < domains_.size(); ++key) {
    const Topology::Key& topology_key = snapshot_->topology.keys[key];
    if (topology_key.is_hostname) domains_[key][node] = topology_key.domains + node;
  }
  CountNode(node, 1);
  if (devices_) {
    devices_->AppendRow(snapshot_->templates[kind].row);
    for (const ShapeId daemon : snapshot_->templates[kind].daemons)
      CountDevices(snapshot_->shapes[daemon], node, 1, /*planned=*/true);
  }
  Record({Change::Kind::kAddNode, kind, node, 0});
  return node;
}

void Draft::RemoveNode(NodeId node) {
  Assert(!IsRemoved(node), "a node is removed once");
  CountNode(node, -1);
  if (devices_ && node < registered_count()) {
    for (const PodId pod : snapshot_->Residents(node)) {
      const Shape& shape = snapshot_->shapes[snapshot_->RunningShapeOf(pod)];
      if (shape.shares_devices) CountDevices(shape, node, -1, /*planned=*/false);
    }
  }
  Record({Change::Kind::kRemoveNode, 0, node, 0});
}

void Draft::Foresee(TemplateId kind, int32_t delta) {
  CountZones(kind, delta);
  Record({Change::Kind::kForesee, kind, kNone, delta});
}

void Draft::Place(PodId pod, NodeId node) {
  Assert(PlaceOf(pod) == kNone, "a pod has one place");
  turns_.push_back(pod);
  Arrive(pod, {node, static_cast<uint32_t>(turns_.size())});
  CountDevices(snapshot_->ShapeOf(pod), node, 1, /*planned=*/true);
  Record({Change::Kind::kPlace, pod, node, 0});
}

void Draft::Unplace(PodId pod) {
  Assert(PlaceOf(pod) != kNone, "only a placed pod is unplaced");
  Record({Change::Kind::kUnplace, pod, PlaceOf(pod), static_cast<int64_t>(TurnOf(pod))});
  CountDevices(snapshot_->ShapeOf(pod), PlaceOf(pod), -1, /*planned=*/true);
  Leave(pod);
}

void Draft::Occupy(ShapeId shape, NodeId node, int32_t count) {
  CountPods(snapshot_->shapes[shape], node, count);
  CountDevices(snapshot_->shapes[shape], node, count, /*planned=*/false);
  Record({Change::Kind::kOccupy, shape, node, count});
}

std::vector<PodId> Draft::Recount(absl::Span<const PodId> pods,
                                  absl::FunctionRef<bool(PodId)> allowed) {
  const auto count = [&](PodId pod, int32_t delta) {
    for (const CounterId counter : snapshot_->ShapeOf(pod).counted_by)
      CountIn(counter, PlaceOf(pod), delta);
  };
  for (const PodId pod : pods) count(pod, -1);
  std::vector<PodId> refused;
  for (const PodId pod : pods) allowed(pod) ? count(pod, 1) : refused.push_back(pod);
  for (const PodId pod : refused) count(pod, 1);
  return refused;
}

void Draft::Cordon(NodeId node, int32_t delta) {
  CountCordon(node, delta);
  Record({Change::Kind::kCordon, 0, node, delta});
}

void Draft::CountCordon(NodeId node, int32_t delta) {
  free_[kPodsColumn][node] -= kBoundless * delta;
  ShowRoom(node);
}

Draft::TallyId Draft::NewTally(int64_t value) {
  tallies_.push_back(value);
  return static_cast<TallyId>(tallies_.size() - 1);
}

void Draft::Adjust(TallyId tally, int64_t delta) {
  tallies_[tally] += delta;
  Record({Change::Kind::kAdjust, tally, kNone, delta});
}

int32_t Draft::DomainsIn(ScopeId scope) const {
  const Topology& topology = snapshot_->topology;
  const DomainCounts& nodes = scope_nodes_[scope];
  return topology.keys[topology.scopes[scope].key].per_node ? nodes.total() : nodes.occupied();
}

int32_t Draft::Holders(TokenId token, NodeId node) const { return FindOr(holders_, {token, node}); }

std::vector<PodId> Draft::PlacedInOrder() const {
  std::vector<PodId> pods;
  for (size_t i = 0; i < turns_.size(); ++i) {
    if (TurnOf(turns_[i]) == i + 1) pods.push_back(turns_[i]);
  }
  return pods;
}

void Draft::AppendRow(const Snapshot::Row& row) {
  class_of_.push_back(row.node_class);
  removed_.push_back(0);
  arrivals_.emplace_back();
  for (ColumnId column = 0; column < free_.size(); ++column) {
    free_[column].push_back(row.allocatable[column]);
  }
  for (KeyId key = 0; key < domains_.size(); ++key) domains_[key].push_back(row.domains[key]);
}

void Draft::DropLastRow() {
  class_of_.pop_back();
  removed_.pop_back();
  arrivals_.pop_back();
  added_.pop_back();
  if (devices_) devices_->DropLastRow();
  for (std::vector<int64_t>& column : free_) column.pop_back();
  for (std::vector<DomainId>& column : domains_) column.pop_back();
}

// Does what CountNode would for every node. A counter's pods are taken together, so that it stays
// in the cache, and a thread has it to itself.
void Draft::CountResidents(int threads) {
  const std::vector<Shape>& shapes = snapshot_->shapes;
  std::vector<std::vector<ShapeId>> counted(counts_.size());
  for (ShapeId shape = 0; shape < shapes.size(); ++shape) {
    for (const CounterId counter : shapes[shape].counted_by) counted[counter].push_back(shape);
  }
  const auto count_nodes = [&] {
    for (NodeId node = 0; node < node_count(); ++node) {
      CountDomains(node, 1);
      for (const PodId pod : snapshot_->Residents(node))
        TakeRoom(shapes[snapshot_->RunningShapeOf(pod)], node, 1);
      ShowRoom(node);
    }
  };
  ParallelFor(counted.size() + 1, ThreadsFor(snapshot_->home_of.size(), threads),
              [&](size_t task, int) {
                if (task == 0) return count_nodes();
                const auto counter = static_cast<CounterId>(task - 1);
                for (const ShapeId shape : counted[counter]) {
                  for (const PodId pod : snapshot_->PodsOf(shape)) {
                    if (snapshot_->home_of[pod] != kNone)
                      CountIn(counter, snapshot_->home_of[pod], 1);
                  }
                }
              });
}

void Draft::CountDomains(NodeId node, int32_t delta) {
  const Topology& topology = snapshot_->topology;
  for (ScopeId id = 0; id < scope_nodes_.size(); ++id) {
    const Topology::Scope& scope = topology.scopes[id];
    if (!snapshot_->class_sets[scope.classes].Has(class_of_[node])) continue;
    // Where each node is a domain, only the total is read.
    scope_nodes_[id].Add(topology.keys[scope.key].per_node ? 0 : DomainOf(scope.key, node), delta);
  }
}

void Draft::CountNode(NodeId node, int32_t delta) {
  removed_[node] = delta < 0 ? 1 : 0;
  CountDomains(node, delta);
  const auto count = [&](ShapeId id) {
    const Shape& shape = snapshot_->shapes[id];
    TakeRoom(shape, node, delta);
    for (const CounterId counter : shape.counted_by) CountIn(counter, node, delta);
  };
  if (node >= registered_count()) {
    for (const ShapeId shape : snapshot_->templates[TemplateOf(node)].daemons) count(shape);
    return;
  }
  for (const PodId pod : snapshot_->Residents(node)) count(snapshot_->RunningShapeOf(pod));
  ShowRoom(node);
}

void Draft::CountZones(TemplateId kind, int32_t delta) {
  const Snapshot::Row& row = snapshot_->templates[kind].row;
  const Topology& topology = snapshot_->topology;
  for (ScopeId id = 0; id < scope_nodes_.size(); ++id) {
    const Topology::Scope& scope = topology.scopes[id];
    if (topology.keys[scope.key].is_hostname) continue;
    if (snapshot_->class_sets[scope.classes].Has(row.node_class)) {
      scope_nodes_[id].Add(row.domains[scope.key], delta);
    }
  }
}

void Draft::CountPods(const Shape& shape, NodeId node, int32_t delta) {
  TakeRoom(shape, node, delta);
  ShowRoom(node);
  for (const CounterId counter : shape.counted_by) CountIn(counter, node, delta);
}

inline void Draft::TakeRoom(const Shape& shape, NodeId node, int32_t delta) {
  const auto take = [&](const Request& request) {
    int64_t& free = free_[request.column][node];
    if (free > kLeastFree) free -= request.amount * delta;
  };
  for (const Request& request : shape.also_takes) take(request);
  if (shape.has_tokens) CountTokens(shape, node, delta);
  if (!shape.takes_room) return;
  for (const Request& request : shape.requests) take(request);
}

inline void Draft::ShowRoom(NodeId node) {
  if (node >= registered_count()) return;
  room_.Set(node, free_[kCpuColumn][node], free_[kMemoryColumn][node],
            IsRemoved(node) ? 0 : free_[kPodsColumn][node]);
}

inline void Draft::CountIn(CounterId counter, NodeId node, int32_t delta) {
  const Topology& topology = snapshot_->topology;
  const ScopeId scope = topology.counters[counter].scope;
  const DomainId domain = DomainOf(topology.counters[counter].key, node);
  if (domain == kNone) return;
  if (scope == kNone || snapshot_->class_sets[topology.scopes[scope].classes].Has(class_of_[node]))
    counts_[counter].Add(domain, delta);
}

void Draft::CountTokens(const Shape& shape, NodeId node, int32_t delta) {
  for (const TokenId port : shape.ports_held) Hold(port, node, delta);
  for (const SharedVolume volume : shape.shared_volumes) CountVolume(volume, node, delta);
  for (const TokenId claim : shape.single_pod_claims) Hold(claim, kNone, delta);
  for (const TokenId claim : shape.single_node_claims) {
    Hold(claim, kNone, delta);
    Hold(claim, node, delta);
  }
}

void Draft::CountVolume(SharedVolume volume, NodeId node, int32_t delta) {
  const int32_t holders = Hold(volume.token, node, delta);
  if (holders == delta) --free_[volume.column][node];
  if (holders == 0) ++free_[volume.column][node];
}

int32_t Draft::Hold(TokenId token, NodeId node, int32_t delta) {
  const int32_t holders = holders_[{token, node}] += delta;
  if (holders == 0) holders_.erase({token, node});
  return holders;
}

void Draft::CountDevices(const Shape& shape, NodeId node, int32_t delta, bool planned) {
  if (shape.devices == kNone) return;
  for (; delta > 0; --delta) devices_->Take(shape.devices, node);
  for (; delta < 0; ++delta) devices_->Release(shape.devices, node, planned);
}

void Draft::Arrive(PodId pod, Spot spot) {
  place_of_[pod] = spot;
  std::vector<PodId>& pods = arrivals_[spot.node];
  auto position = pods.end();
  while (position != pods.begin() && TurnOf(*(position - 1)) > spot.turn) --position;
  pods.insert(position, pod);
  CountPods(snapshot_->ShapeOf(pod), spot.node, 1);
}

void Draft::Leave(PodId pod) {
  const NodeId node = std::exchange(place_of_[pod], {}).node;
  std::vector<PodId>& pods = arrivals_[node];
  pods.erase(std::find(pods.rbegin(), pods.rend(), pod).base() - 1);
  CountPods(snapshot_->ShapeOf(pod), node, -1);
}

void Draft::UndoTo(size_t mark) {
  for (; changes_.size() > mark; changes_.pop_back()) {
    const Change& change = changes_.back();
    const auto count = static_cast<int32_t>(change.amount);
    switch (change.kind) {
      case Change::Kind::kAddNode:
        CountNode(change.node, -1);
        DropLastRow();
        break;
      case Change::Kind::kRemoveNode:
        CountNode(change.node, 1);
        break;
      case Change::Kind::kForesee:
        CountZones(change.subject, -count);
        break;
      case Change::Kind::kPlace:
        Leave(change.subject);
        turns_.pop_back();
        break;
      case Change::Kind::kUnplace:
        Arrive(change.subject, {change.node, static_cast<uint32_t>(change.amount)});
        break;
      case Change::Kind::kOccupy:
        CountPods(snapshot_->shapes[change.subject], change.node, -count);
        break;
      case Change::Kind::kCordon:
        CountCordon(change.node, -count);
        break;
      case Change::Kind::kAdjust:
        tallies_[change.subject] -= change.amount;
        break;
    }
  }
}

}  // namespace plimsoll::autoscaler
