#include "autoscaler/scheduling/room_table.h"

#include <algorithm>
#include <numeric>

namespace plimsoll::autoscaler {

RoomTable::RoomTable(const Snapshot& snapshot)
    : blocks_((snapshot.nodes.size() + kLanes - 1) / kLanes),
      nodes_by_seat_(snapshot.nodes.size()),
      seat_of_(snapshot.nodes.size()) {
  std::iota(nodes_by_seat_.begin(), nodes_by_seat_.end(), 0);
  std::sort(nodes_by_seat_.begin(), nodes_by_seat_.end(),
            [](NodeId a, NodeId b) { return Scatter(a) < Scatter(b); });
  for (uint32_t seat = 0; seat < nodes_by_seat_.size(); ++seat) {
    const NodeId node = nodes_by_seat_[seat];
    seat_of_[node] = seat;
    RoomBlock& block = blocks_[seat / kLanes];
    block.per_cpu[seat % kLanes] = PointsPerUnit(snapshot.nodes[node], kCpuColumn);
    block.per_byte[seat % kLanes] = PointsPerUnit(snapshot.nodes[node], kMemoryColumn);
  }
}

float RoomTable::PointsPerUnit(const Snapshot::Row& row, ColumnId column) {
  return kMaxScore / 2 / static_cast<float>(std::max<int64_t>(row.allocatable[column], 1));
}

}  // namespace plimsoll::autoscaler
