#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "autoscaler/scheduling/ids.h"

namespace plimsoll::autoscaler {

// A set of node classes, as bits. Sets that are combined must be over the same number of classes.
class ClassSet {
 public:
  explicit ClassSet(size_t classes) : words_((classes + 63) / 64) {}

  bool Has(ClassId id) const { return ((words_[id / 64] >> (id % 64)) & 1) != 0; }
  void Add(ClassId id) { words_[id / 64] |= uint64_t{1} << (id % 64); }
  void Remove(ClassId id) { words_[id / 64] &= ~(uint64_t{1} << (id % 64)); }
  // Makes room for classes up to `id`.
  void Extend(ClassId id) { words_.resize(id / 64 + 1); }
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1)
        visit(static_cast<ClassId>(i * 64 + std::countr_zero(word)));
    }
  }

  ClassSet& operator&=(const ClassSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    return *this;
  }
  ClassSet& operator|=(const ClassSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }
  ClassSet& operator-=(const ClassSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
    return *this;
  }

  bool operator==(const ClassSet&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const ClassSet& set) {
    return H::combine(std::move(state), set.words_);
  }

 private:
  absl::InlinedVector<uint64_t, 4> words_;
};

}  // namespace plimsoll::autoscaler
