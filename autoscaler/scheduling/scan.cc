#include "autoscaler/scheduling/scan.h"

#include <algorithm>
#include <array>
#include <limits>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "autoscaler/scheduling/scan.cc"
#include <hwy/foreach_target.h>
// This must come second.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plimsoll::autoscaler::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// With at most 16 lanes, a mask is two bytes.
template <typename T>
using Tag = hn::CappedTag<T, 16>;

template <typename D>
HWY_INLINE Lanes BitsOf(D tag, hn::Mask<D> mask) {
  uint8_t bits[8] = {};
  hn::StoreMaskBits(tag, mask, bits);
  return Lanes{bits[0]} | Lanes{bits[1]} << 8;
}

template <typename D>
HWY_INLINE hn::Mask<D> MaskOf(D tag, Lanes lanes) {
  const uint8_t bits[8] = {static_cast<uint8_t>(lanes), static_cast<uint8_t>(lanes >> 8)};
  return hn::LoadMaskBits(tag, bits);
}

// For each byte, the positions of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<int32_t, 8>, 256> table = {};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    size_t count = 0;
    for (int32_t bit = 0; bit < 8; ++bit) {
      if (((byte >> bit) & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

// Moves the chosen lanes to the front. Without an instruction for that, Highway 1.0's Compress
// copies its own table to the stack in each call.
template <typename D>
HWY_INLINE hn::Vec<D> ToFront(D tag, hn::Vec<D> values, Lanes chosen) {
  if constexpr (hn::MaxLanes(D()) > 8) {
    return hn::Compress(values, MaskOf(tag, chosen));
  } else {
    return hn::TableLookupLanes(values, hn::SetTableIndices(tag, kSetBits[chosen].data()));
  }
}

HWY_INLINE Lanes WithRoom(const RoomBlock& block, Amounts least) {
  const Tag<float> tag;
  Lanes found = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kLanes; i += hn::Lanes(tag)) {
    const auto has_resources =
        hn::And(hn::Ge(hn::Load(tag, block.cpu + i), hn::Set(tag, least.cpu)),
                hn::Ge(hn::Load(tag, block.memory + i), hn::Set(tag, least.memory)));
    const auto has_slot = hn::Gt(hn::Load(tag, block.slots + i), hn::Zero(tag));
    found |= BitsOf(tag, hn::And(has_resources, has_slot)) << i;
  }
  return found;
}

HWY_INLINE size_t ListLanes(const RoomBlock& block, Lanes lanes, Amounts request, NodeId* nodes,
                            float* scores) {
  const Tag<float> tag;
  const Tag<NodeId> id_tag;
  size_t count = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kLanes; i += hn::Lanes(tag)) {
    const auto cpu_points =
        hn::Mul(hn::Sub(hn::Load(tag, block.cpu + i), hn::Set(tag, request.cpu)),
                hn::Load(tag, block.per_cpu + i));
    const auto memory_points =
        hn::Mul(hn::Sub(hn::Load(tag, block.memory + i), hn::Set(tag, request.memory)),
                hn::Load(tag, block.per_byte + i));
    const auto slot_points =
        hn::Mul(hn::Load(tag, block.slots + i), hn::Set(tag, RoomBlock::kPointsPerFreeSlot));
    const auto points = hn::Add(hn::Add(cpu_points, memory_points), slot_points);
    const Lanes listed = (lanes >> i) & ((Lanes{1} << hn::Lanes(tag)) - 1);
    hn::StoreU(ToFront(tag, points, listed), tag, scores + count);
    hn::StoreU(ToFront(id_tag, hn::Load(id_tag, block.nodes + i), listed), id_tag, nodes + count);
    count += hwy::PopCount(listed);
  }
  return count;
}

size_t ScanRoom(RoomSearch& search, size_t wanted, NodeId* nodes, float* scores) {
  const RoomSearch given = search;  // The compiler cannot tell that the lists leave it alone.
  size_t seat = given.next_seat;
  size_t count = 0;
  while (seat < given.end_seat && count < wanted) {
    const size_t index = seat / kLanes;
    const size_t end = std::min<size_t>((index + 1) * kLanes, given.end_seat);
    const Lanes in_range = ~Lanes{0} >> (kLanes - (end - seat)) << (seat % kLanes);
    const RoomBlock& block = given.blocks[index];
    const Lanes lanes = in_range & given.hosts[index] & WithRoom(block, given.least);
    if (lanes != 0) count += ListLanes(block, lanes, given.request, nodes + count, scores + count);
    seat = end;
  }
  search.next_seat = static_cast<uint32_t>(seat);
  return count;
}

void AddSpreadShares(const float* crowding, size_t count, float weight, float* scores) {
  const Tag<float> tag;
  const auto infinity = hn::Set(tag, std::numeric_limits<float>::infinity());
  auto least = infinity;
  auto most = hn::Zero(tag);
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto each = hn::IfThenElse(hn::FirstN(tag, std::min(count - i, kLanes)),
                                     hn::LoadU(tag, crowding + i), infinity);
    least = hn::Min(least, each);
    most = hn::Max(most, hn::IfThenElseZero(hn::Lt(each, infinity), each));
  }
  least = hn::MinOfLanes(tag, least);
  most = hn::MaxOfLanes(tag, most);
  const bool all_empty = hn::GetLane(most) == 0;
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto each = hn::LoadU(tag, crowding + i);
    const auto share =
        all_empty ? hn::Set(tag, 1) : hn::Div(hn::Sub(hn::Add(most, least), each), most);
    const auto points =
        hn::IfThenElseZero(hn::Lt(each, infinity), hn::Mul(hn::Set(tag, weight), share));
    hn::StoreU(hn::Add(hn::LoadU(tag, scores + i), points), tag, scores + i);
  }
}

size_t FirstHighest(const float* scores, size_t count) {
  const Tag<float> tag;
  auto best = hn::Set(tag, scores[0]);
  size_t i = 0;
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag))
    best = hn::Max(best, hn::LoadU(tag, scores + i));
  best =
      hn::IfThenElse(hn::FirstN(tag, count - i), hn::Max(best, hn::LoadU(tag, scores + i)), best);
  best = hn::MaxOfLanes(tag, best);
  for (i = 0; i < count; i += hn::Lanes(tag)) {
    const intptr_t lane = hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, scores + i), best));
    if (lane >= 0) return i + lane;
  }
  return 0;
}

Lanes AtLeast(const int64_t* amounts, size_t count, int64_t least) {
  const Tag<int64_t> tag;
  Lanes found = 0;
  size_t i = 0;
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    found |= BitsOf(tag, hn::Not(hn::Lt(hn::LoadU(tag, amounts + i), hn::Set(tag, least)))) << i;
  }
  for (; i < count; ++i) found |= Lanes{amounts[i] >= least} << i;
  return found;
}

}  // namespace
}  // namespace plimsoll::autoscaler::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plimsoll::autoscaler {

HWY_EXPORT(ScanRoom);
HWY_EXPORT(AddSpreadShares);
HWY_EXPORT(FirstHighest);
HWY_EXPORT(AtLeast);

size_t ScanRoom(RoomSearch& search, size_t wanted, NodeId* nodes, float* scores) {
  return HWY_DYNAMIC_DISPATCH(ScanRoom)(search, wanted, nodes, scores);
}

void AddSpreadShares(const float* crowding, size_t count, float weight, float* scores) {
  HWY_DYNAMIC_DISPATCH(AddSpreadShares)(crowding, count, weight, scores);
}

size_t FirstHighest(const float* scores, size_t count) {
  return HWY_DYNAMIC_DISPATCH(FirstHighest)(scores, count);
}

Lanes AtLeast(const int64_t* amounts, size_t count, int64_t least) {
  return HWY_DYNAMIC_DISPATCH(AtLeast)(amounts, count, least);
}

}  // namespace plimsoll::autoscaler
#endif
