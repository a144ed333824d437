#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scheduling/ids.h"
#include "autoscaler/scheduling/scan.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// The registered nodes' free cpu, memory and pod slots, laid out for scanning. Names sort by group,
// so each node has a seat in a scattered order, in which any run has every zone in it. Pools that
// no pod may choose between sit apart, so that a scan passes only its own.
class RoomTable {
 public:
  static constexpr float kMaxScore = 100;

  // Every node starts with no room.
  explicit RoomTable(const Snapshot& snapshot);

  static uint32_t Scatter(uint32_t id) { return id * 0x9E3779B1U; }
  static float PointsPerUnit(const Snapshot::Row& row, ColumnId column);

  void Set(NodeId node, int64_t cpu, int64_t memory, int64_t slots) {
    RoomBlock& block = blocks_[seat_of_[node] / kLanes];
    const size_t lane = seat_of_[node] % kLanes;
    block.cpu[lane] = static_cast<float>(cpu);
    block.memory[lane] = static_cast<float>(memory);
    block.slots[lane] = static_cast<float>(slots);
  }

  const std::vector<RoomBlock>& blocks() const { return blocks_; }
  NodeId NodeAt(uint32_t seat) const { return blocks_[seat / kLanes].nodes[seat % kLanes]; }

 private:
  std::vector<RoomBlock> blocks_;
  std::vector<uint32_t> seat_of_;
};

}  // namespace plimsoll::autoscaler
