#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace plimsoll::autoscaler {

// The order in which a cloud assigns new nodes to zones: each to the emptiest, and on a tie to the
// first. That depends on the zones' sizes alone, so the rest of the order stands as nodes arrive.
class ZoneRotation {
 public:
  // `sizes` is how many nodes each zone has, and is not empty.
  explicit ZoneRotation(std::vector<int64_t> sizes = {0});

  size_t zones() const { return early_turns_.size(); }
  // The zone of the new node that has `turn` others before it.
  size_t ZoneAt(int64_t turn) const;
  // How many of the first `nodes` go to the zone.
  int64_t CountIn(size_t zone, int64_t nodes) const;

 private:
  // Until the zones are level. After that they simply take turns.
  std::vector<size_t> early_zones_;                // By turn.
  std::vector<std::vector<int64_t>> early_turns_;  // By zone.
};

}  // namespace plimsoll::autoscaler
