#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace plimsoll {

// The positions in a list that have lately been written, added or removed. Each reader keeps its
// own mark, so any number can follow the list without looking at all of it.
class ChangeLog {
 public:
  void Add(size_t position) {
    if (positions_.size() == kMost) {
      positions_.erase(positions_.begin(), positions_.begin() + kMost / 2);
      first_ += kMost / 2;
    }
    positions_.push_back(static_cast<uint32_t>(position));
  }

  uint64_t mark() const { return first_ + positions_.size(); }

  // With repeats, and perhaps past the list's end. Nothing if the mark is too old.
  std::optional<std::span<const uint32_t>> Since(uint64_t mark) const {
    if (mark < first_) return std::nullopt;
    return std::span(positions_).subspan(mark - first_);
  }

 private:
  static constexpr size_t kMost = size_t{1} << 16;

  uint64_t first_ = 0;
  std::vector<uint32_t> positions_;
};

}  // namespace plimsoll
