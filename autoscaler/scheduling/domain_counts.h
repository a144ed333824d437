#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/ids.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {

// A count for each domain of a topology key. Zones have a slot each. Hosts take room only while
// their count is above zero, until so many are that slots for all of them cost little more.
class DomainCounts {
 public:
  explicit DomainCounts(bool needs_minimum = false) : needs_minimum_(needs_minimum) {}

  int32_t Get(DomainId domain) const {
    if (domain < slots_.size()) return slots_[domain];
    return !others_.empty() && IsMarked(domain) ? FindOr(others_, domain) : 0;
  }

  // Calls `loop` with a function that does what Get does, and whose branches go the same way for
  // most domains.
  template <typename Loop>
  void Read(Loop loop) const {
    if (others_.empty()) {
      loop([slots = slots_.data(), size = slots_.size()](DomainId domain) {
        return domain < size ? slots[domain] : 0;
      });
    } else {
      loop([this](DomainId domain) { return IsMarked(domain) ? Get(domain) : 0; });
    }
  }

  void Add(DomainId domain, int32_t delta) {
    if (domain >= slots_.size() && domain / kSlotsPerOccupied <= static_cast<DomainId>(occupied_))
      Widen(domain);
    const bool has_slot = domain < slots_.size();
    int32_t& count = has_slot ? slots_[domain] : others_[domain];
    const int32_t before = count;
    const int32_t after = count += delta;
    total_ += delta;
    occupied_ += (after > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
    if ((before == 0) != (after == 0)) FlipMark(domain);
    if (after == 0 && !has_slot) others_.erase(domain);
    if (needs_minimum_) Recount(before, after);
  }

  int32_t total() const { return total_; }
  int32_t occupied() const { return occupied_; }  // Domains with a count above zero.
  int32_t LowestOccupied() const { return lowest_; }

 private:
  static constexpr DomainId kSlotsPerOccupied = 32;

  bool IsMarked(DomainId domain) const {
    return ((marks_[std::min<size_t>(domain / 64, marks_.size() - 1)] >> (domain % 64)) & 1) != 0;
  }

  void FlipMark(DomainId domain) {
    if (domain / 64 + 1 >= marks_.size()) marks_.resize(std::bit_ceil(domain / 64 + 2));
    marks_[domain / 64] ^= uint64_t{1} << (domain % 64);
  }

  void Widen(DomainId domain) {
    slots_.resize(std::bit_ceil(std::max<DomainId>(domain + 1, 8)));
    absl::erase_if(others_, [this](const auto& entry) {
      if (entry.first < slots_.size()) slots_[entry.first] = entry.second;
      return entry.first < slots_.size();
    });
  }

  void Recount(int32_t before, int32_t after) {
    if (static_cast<size_t>(after) >= domains_at_.size()) domains_at_.resize(after + 1);
    if (before > 0) --domains_at_[before];
    if (after > 0) {
      ++domains_at_[after];
      lowest_ = std::min(lowest_, after);
    }
    if (occupied_ == 0) {
      lowest_ = 1;
      return;
    }
    while (domains_at_[lowest_] == 0) ++lowest_;
  }

  std::vector<int32_t> slots_;
  absl::flat_hash_map<DomainId, int32_t> others_;
  // A bit for each domain whose count is not zero, to spare most lookups. The last word is empty.
  std::vector<uint64_t> marks_;
  int32_t total_ = 0;
  int32_t occupied_ = 0;
  bool needs_minimum_;
  int32_t lowest_ = 1;
  std::vector<int32_t> domains_at_;  // How many domains have each count.
};

}  // namespace plimsoll::autoscaler
