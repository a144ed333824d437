#include "autoscaler/groups/zone_rotation.h"

#include <algorithm>

namespace plimsoll::autoscaler {

ZoneRotation::ZoneRotation(std::vector<int64_t> sizes) : early_turns_(sizes.size()) {
  const int64_t most = *std::max_element(sizes.begin(), sizes.end());
  for (int64_t level = *std::min_element(sizes.begin(), sizes.end()); level < most; ++level) {
    for (size_t zone = 0; zone < sizes.size(); ++zone) {
      if (sizes[zone] > level) continue;
      early_turns_[zone].push_back(std::ssize(early_zones_));
      early_zones_.push_back(zone);
    }
  }
}

size_t ZoneRotation::ZoneAt(int64_t turn) const {
  const auto index = static_cast<size_t>(turn);
  if (index < early_zones_.size()) return early_zones_[index];
  return (index - early_zones_.size()) % zones();
}

int64_t ZoneRotation::CountIn(size_t zone, int64_t nodes) const {
  const std::vector<int64_t>& turns = early_turns_[zone];
  const int64_t early = std::lower_bound(turns.begin(), turns.end(), nodes) - turns.begin();
  const auto later = static_cast<size_t>(std::max<int64_t>(nodes - std::ssize(early_zones_), 0));
  return early + static_cast<int64_t>(later / zones() + (zone < later % zones() ? 1 : 0));
}

}  // namespace plimsoll::autoscaler
