// Matches a selector against many nodes, 64 at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "quota/filter.h"
#include "quota/node_charge.h"
#include "quota/sparse_bits.h"

namespace plimsoll::quota {

// Each charge is one row of a bitset.
class BulkMatcher {
 public:
  using Bits = std::vector<uint64_t>;

  // Filters may read only `keys`. Leaving out the rest spares an entry for each host name.
  BulkMatcher(absl::Span<const NodeCharge* const> rows, absl::Span<const Symbol> keys);

  // The rows that Selects would accept. Valid until the next call.
  const Bits& Match(const Filter& filter);

 private:
  struct KeyRows {
    SparseBits any_value;
    SymbolMap<SparseBits> by_value;
  };
  using LabelIndex = SymbolMap<KeyRows>;

  static void Index(absl::Span<const Label> labels, size_t row, LabelIndex& index);
  void MatchTerms(absl::Span<const Term> terms, const LabelIndex& index, Bits& matched);
  void AddSubsetMatches(const Filter& filter);

  Bits all_;
  Bits any_subset_;  // Empty if there is no such row.
  LabelIndex own_labels_;
  LabelIndex all_labels_;  // Empty unless some node awaits labels.

  Bits matched_, term_rows_, with_own_, with_all_, with_some_;
};

}  // namespace plimsoll::quota
