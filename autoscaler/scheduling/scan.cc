#include "autoscaler/scheduling/scan.h"

#include <bit>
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

// With at most eight lanes, a mask is one byte.
template <typename T>
using Tag = hn::CappedTag<T, 8>;

template <typename D>
HWY_INLINE Lanes BitsOf(D tag, hn::Mask<D> mask) {
  uint8_t bits[8];
  hn::StoreMaskBits(tag, mask, bits);
  return bits[0];
}

Lanes ScanRoom(const RoomBlock& block, Amounts least, Amounts request, float* scores) {
  const Tag<float> tag;
  Lanes found = 0;
  for (size_t i = 0; i < kLanes; i += hn::Lanes(tag)) {
    const auto cpu = hn::Load(tag, block.cpu + i);
    const auto memory = hn::Load(tag, block.memory + i);
    const auto slots = hn::Load(tag, block.slots + i);
    const auto has_resources =
        hn::And(hn::Ge(cpu, hn::Set(tag, least.cpu)), hn::Ge(memory, hn::Set(tag, least.memory)));
    found |= BitsOf(tag, hn::And(has_resources, hn::Gt(slots, hn::Zero(tag)))) << i;

    const auto cpu_points =
        hn::Mul(hn::Sub(cpu, hn::Set(tag, request.cpu)), hn::Load(tag, block.per_cpu + i));
    const auto memory_points =
        hn::Mul(hn::Sub(memory, hn::Set(tag, request.memory)), hn::Load(tag, block.per_byte + i));
    const auto slot_points = hn::Mul(slots, hn::Set(tag, RoomBlock::kPointsPerFreeSlot));
    hn::StoreU(hn::Add(hn::Add(cpu_points, memory_points), slot_points), tag, scores + i);
  }
  return found;
}

size_t BestLane(const float* scores, Lanes among) {
  const Tag<float> tag;
  const hn::RebindToUnsigned<Tag<float>> bit_tag;
  static constexpr uint32_t kBits[] = {1, 2, 4, 8, 16, 32, 64, 128};
  const auto lowest = hn::Set(tag, std::numeric_limits<float>::lowest());
  auto best = lowest;
  for (size_t i = 0; i < kLanes; i += hn::Lanes(tag)) {
    const auto wanted =
        hn::TestBit(hn::Set(bit_tag, static_cast<uint32_t>(among >> i)), hn::LoadU(bit_tag, kBits));
    best = hn::Max(best,
                   hn::IfThenElse(hn::RebindMask(tag, wanted), hn::LoadU(tag, scores + i), lowest));
  }
  best = hn::MaxOfLanes(tag, best);
  Lanes equal = 0;
  for (size_t i = 0; i < kLanes; i += hn::Lanes(tag)) {
    equal |= BitsOf(tag, hn::Eq(hn::LoadU(tag, scores + i), best)) << i;
  }
  return std::countr_zero(equal & among);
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
HWY_EXPORT(BestLane);
HWY_EXPORT(AtLeast);

Lanes ScanRoom(const RoomBlock& block, Amounts least, Amounts request, float* scores) {
  return HWY_DYNAMIC_DISPATCH(ScanRoom)(block, least, request, scores);
}

size_t BestLane(const float* scores, Lanes among) {
  return HWY_DYNAMIC_DISPATCH(BestLane)(scores, among);
}

Lanes AtLeast(const int64_t* amounts, size_t count, int64_t least) {
  return HWY_DYNAMIC_DISPATCH(AtLeast)(amounts, count, least);
}

}  // namespace plimsoll::autoscaler
#endif
