#pragma once

#include <cstdint>
#include <vector>

namespace plimsoll::autoscaler {

// The choices that one greedy pass over the problem is made with. The search tries several.
struct Strategy {
  // By demand. Nodes are bought for one tier after another, and later tiers fill what is left.
  std::vector<uint32_t> tier_of;
  // Tiers below this want the most pods for the quota used, and the rest the most for the money.
  uint32_t counted_tiers = 0;
  // Fill a node with the dearest pod that fits, instead of the one that best suits what is free.
  bool dearest_first = false;
  // By demand, or empty: how much more, or less, it is favoured when a node is filled.
  std::vector<double> favour;
  // Give existing room first to the pods with least choice, and where they leave least of it.
  bool best_fit = false;
  // Let a node take its zone's whole share of a spread before the other zones have theirs.
  bool anticipates_spread = true;
  // By group, or empty: nodes to use before the expanders choose any.
  std::vector<int32_t> preferred;
};

}  // namespace plimsoll::autoscaler
