// Scans of free capacity, 64 nodes at a time, in the widest vector instructions that the processor
// has. Every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plimsoll::autoscaler {

inline constexpr size_t kLanes = 64;
using Lanes = uint64_t;  // A bit for each of 64 nodes.

struct Amounts {
  float cpu;
  float memory;
};

// What some nodes have free. Rounding can make a pod seem to fit, and never the opposite.
struct alignas(64) RoomBlock {
  // Pods that request nothing still favour the emptier node.
  static constexpr float kPointsPerFreeSlot = 1e-3F;

  float cpu[kLanes];
  float memory[kLanes];
  float slots[kLanes];
  float per_cpu[kLanes];  // Turn free amounts into points.
  float per_byte[kLanes];
};

// The nodes that have a free slot and at least `least`. `scores` gets every node's least-allocated
// score once it has given up `request`.
Lanes ScanRoom(const RoomBlock& block, Amounts least, Amounts request, float* scores);

// The first of the lanes `among`, which is not empty, with the highest of the 64 scores.
size_t BestLane(const float* scores, Lanes among);

// Which of the `count` amounts, at most 64, are `least` or more.
Lanes AtLeast(const int64_t* amounts, size_t count, int64_t least);

}  // namespace plimsoll::autoscaler
