#include "quota/sparse_bits.h"

#include <algorithm>
#include <utility>

namespace plimsoll::quota {

uint64_t SparseBits::MaskAt(size_t index) const {
  const auto* found = std::partition_point(
      words_.begin(), words_.end(), [index](const Word& word) { return word.index < index; });
  return found != words_.end() && found->index == index ? found->mask : 0;
}

bool SparseBits::Has(size_t number) const {
  return (MaskAt(number / kWordBits) >> (number % kWordBits) & 1) != 0;
}

SparseBits SparseBits::Extract(const SparseBits& other) {
  SparseBits common;
  SparseBits rest;
  for (const Word& word : words_) {
    const uint64_t mask = other.MaskAt(word.index);
    common.AddWord(word.index, word.mask & mask);
    rest.AddWord(word.index, word.mask & ~mask);
  }
  *this = std::move(rest);
  return common;
}

}  // namespace plimsoll::quota
