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
    if (others_.empty()) return 0;
    return FindOr(others_, domain);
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
    if (after == 0 && !has_slot) others_.erase(domain);
    if (needs_minimum_) Recount(before, after);
  }

  int32_t total() const { return total_; }
  int32_t occupied() const { return occupied_; }  // Domains with a count above zero.
  int32_t LowestOccupied() const { return lowest_; }

 private:
  static constexpr DomainId kSlotsPerOccupied = 32;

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
  int32_t total_ = 0;
  int32_t occupied_ = 0;
  bool needs_minimum_;
  int32_t lowest_ = 1;
  std::vector<int32_t> domains_at_;  // How many domains have each count.
};

}  // namespace plimsoll::autoscaler
