#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace plimsoll::quota {

// Values under small numbers, which are used again once freed. A free slot holds T().
template <typename T>
class Slots {
 public:
  uint32_t Add(T value) {
    if (free_.empty()) {
      values_.push_back(std::move(value));
      return static_cast<uint32_t>(values_.size() - 1);
    }
    const uint32_t slot = free_.back();
    free_.pop_back();
    values_[slot] = std::move(value);
    return slot;
  }

  void Free(uint32_t slot) {
    values_[slot] = T();
    free_.push_back(slot);
  }

  T& operator[](uint32_t slot) { return values_[slot]; }
  const T& operator[](uint32_t slot) const { return values_[slot]; }
  // Above every number in use.
  uint32_t size() const { return static_cast<uint32_t>(values_.size()); }

 private:
  std::vector<T> values_;
  std::vector<uint32_t> free_;
};

}  // namespace plimsoll::quota
