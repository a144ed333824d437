#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace plimsoll::quota {

inline constexpr size_t kWordBits = 64;

// A set of numbers, as the words of a bitset that are not zero. It is small for a few numbers, and
// takes two bits each for most of a range.
class SparseBits {
 public:
  struct Word {
    uint32_t index;
    uint64_t mask;

    bool operator==(const Word&) const = default;
  };

  // Gives the numbers in rising order.
  class Iterator {
   public:
    explicit Iterator(const Word* word) : word_(word) {}

    uint32_t operator*() const {
      return static_cast<uint32_t>(word_->index * kWordBits) +
             std::countr_zero(word_->mask & unseen_);
    }
    Iterator& operator++() {
      unseen_ &= word_->mask;
      unseen_ &= unseen_ - 1;
      if (unseen_ == 0) *this = Iterator(word_ + 1);
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Word* word_;
    uint64_t unseen_ = ~uint64_t{0};
  };

  static SparseBits Of(size_t number) {
    SparseBits bits;
    bits.Add(number);
    return bits;
  }

  // No word may be added to after a later one.
  void Add(size_t number) { AddWord(number / kWordBits, uint64_t{1} << (number % kWordBits)); }
  void AddWord(size_t index, uint64_t mask) {
    if (!words_.empty() && words_.back().index == index) {
      words_.back().mask |= mask;
    } else if (mask != 0) {
      words_.push_back({static_cast<uint32_t>(index), mask});
    }
  }

  // Takes out the numbers that `other` has too, and returns them.
  SparseBits Extract(const SparseBits& other);

  bool Has(size_t number) const;
  void AddTo(std::vector<uint64_t>& bits) const {
    for (const Word& word : words_) bits[word.index] |= word.mask;
  }

  absl::Span<const Word> words() const { return words_; }
  bool empty() const { return words_.empty(); }
  Iterator begin() const { return Iterator(words_.data()); }
  Iterator end() const { return Iterator(words_.data() + words_.size()); }

  bool operator==(const SparseBits&) const = default;

 private:
  uint64_t MaskAt(size_t index) const;

  absl::InlinedVector<Word, 1> words_;
};

}  // namespace plimsoll::quota
