// Scans of free capacity, 64 nodes at a time, in the widest vector instructions that the processor
// has. Every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "autoscaler/scheduling/ids.h"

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
  NodeId nodes[kLanes];
};

// A search for room. A seat is a lane of one of the blocks, counted from the first block's first.
struct RoomSearch {
  const RoomBlock* blocks;
  const Lanes* hosts;  // By block: the nodes to look at.
  Amounts least;
  Amounts request;
  uint32_t next_seat;
  uint32_t end_seat;
};

// Lists the hosts that have a free slot and at least `least`, each with its least-allocated score
// once it has given up `request`, and returns how many. It stops after the block in which it has
// found `wanted`, and moves `next_seat` on. The lists must have room for `wanted + kLanes`.
size_t ScanRoom(RoomSearch& search, size_t wanted, NodeId* nodes, float* scores);

// These two may read and write up to kLanes entries past `count`, which is not zero.

// Adds to each score `weight` times PodTopologySpread's share, which is 1 for the least crowded.
// An infinite crowding gets nothing.
void AddSpreadShares(const float* crowding, size_t count, float weight, float* scores);
// The position of the first of the highest scores.
size_t FirstHighest(const float* scores, size_t count);

// Which of the `count` amounts, at most 64, are `least` or more.
Lanes AtLeast(const int64_t* amounts, size_t count, int64_t least);

}  // namespace plimsoll::autoscaler
