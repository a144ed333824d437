#include "autoscaler/scheduling/room_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

// By class, the first class of its pool. Classes that one pod may choose between share a pool.
std::vector<ClassId> FindPools(const Snapshot& snapshot) {
  std::vector<ClassId> pool_of(snapshot.class_count);
  std::iota(pool_of.begin(), pool_of.end(), 0);
  const auto find = [&](ClassId id) {
    while (pool_of[id] != id) id = pool_of[id] = pool_of[pool_of[id]];
    return id;
  };
  std::vector<bool> joined(snapshot.class_sets.size());
  for (const Shape& shape : snapshot.shapes) {
    if (shape.goes_with_node || joined[shape.allowed]) continue;
    joined[shape.allowed] = true;
    ClassId pool = kNone;
    snapshot.class_sets[shape.allowed].ForEach([&](ClassId id) {
      const ClassId other = find(id);
      if (pool != kNone) pool_of[std::max(pool, other)] = std::min(pool, other);
      pool = std::min(pool, other);
    });
  }
  for (ClassId id = 0; id < pool_of.size(); ++id) pool_of[id] = find(id);
  return pool_of;
}

}  // namespace

RoomTable::RoomTable(const Snapshot& snapshot)
    : blocks_((snapshot.nodes.size() + kLanes - 1) / kLanes), seat_of_(snapshot.nodes.size()) {
  const std::vector<ClassId> pool_of = FindPools(snapshot);
  std::vector<std::pair<uint64_t, NodeId>> order;
  order.reserve(snapshot.nodes.size());
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node)
    order.emplace_back(uint64_t{pool_of[snapshot.nodes[node].node_class]} << 32 | Scatter(node),
                       node);
  std::sort(order.begin(), order.end());
  for (uint32_t seat = 0; seat < order.size(); ++seat) {
    const NodeId node = order[seat].second;
    seat_of_[node] = seat;
    RoomBlock& block = blocks_[seat / kLanes];
    block.nodes[seat % kLanes] = node;
    block.per_cpu[seat % kLanes] = PointsPerUnit(snapshot.nodes[node], kCpuColumn);
    block.per_byte[seat % kLanes] = PointsPerUnit(snapshot.nodes[node], kMemoryColumn);
  }
}

float RoomTable::PointsPerUnit(const Snapshot::Row& row, ColumnId column) {
  return kMaxScore / 2 / static_cast<float>(std::max<int64_t>(row.allocatable[column], 1));
}

}  // namespace plimsoll::autoscaler
