#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace plimsoll::autoscaler {

// Numbers distinct values from 0 in the order first seen, so ids never depend on hash order.
template <typename T>
class Interner {
 public:
  uint32_t Intern(const T& value) {
    const auto [entry, added] = ids_.try_emplace(value, size());
    if (added) values_.push_back(value);
    return entry->second;
  }

  const T& operator[](uint32_t id) const { return values_[id]; }
  uint32_t size() const { return static_cast<uint32_t>(values_.size()); }
  std::vector<T> Values() && { return std::move(values_); }

 private:
  absl::flat_hash_map<T, uint32_t, absl::Hash<T>, std::equal_to<T>> ids_;
  std::vector<T> values_;
};

}  // namespace plimsoll::autoscaler
