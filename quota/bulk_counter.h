// Sums a resource over the nodes that a selector matches, 64 nodes at a time.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "quota/amount.h"
#include "quota/bulk_matcher.h"
#include "quota/filter.h"
#include "quota/node_charge.h"

namespace plimsoll::quota {

using Usage = std::array<Sum, kStageCount>;  // Indexed by Stage.

// Rows of equal size lie together, so a sum takes a bit count for each word and a product for each
// size. The charges must stay unchanged while this lives.
class BulkCounter {
 public:
  // Filters may read only `keys`.
  BulkCounter(const std::vector<const NodeCharge*>& node_charges, absl::Span<const Symbol> keys);

  // Chooses the rows that UsageOf sums.
  void Select(const Filter& filter);
  Usage UsageOf(const Symbol& resource) const;

 private:
  // The rows of one size within one word.
  struct Run {
    uint32_t word;
    uint32_t size;
    uint64_t mask;
  };
  // What each row of one size has of a resource.
  struct Share {
    uint32_t size;
    uint64_t amount;
  };

  void AddSize(const NodeCharge& node_charge);

  std::vector<const NodeCharge*> rows_;
  BulkMatcher matcher_;
  std::vector<Run> runs_;
  SymbolMap<std::array<std::vector<Share>, kStageCount>> shares_;
  std::vector<uint32_t> selected_before_ = {0};  // By size: how many rows of the sizes before it.
};

}  // namespace plimsoll::quota
