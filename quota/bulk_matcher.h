// Matches a selector against many nodes, 64 at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "quota/filter.h"
#include "quota/node_charge.h"
#include "quota/sparse_bits.h"

namespace plimsoll::quota {

// For a pass over charges, which lie in memory in no order.
inline void PrefetchAhead(absl::Span<const NodeCharge* const> rows, size_t row) {
  constexpr size_t kAhead = 8;
  if (row + 2 * kAhead >= rows.size()) return;
  __builtin_prefetch(rows[row + 2 * kAhead]);
  __builtin_prefetch(&rows[row + 2 * kAhead]->amounts);
  const NodeCharge& soon = *rows[row + kAhead];
  __builtin_prefetch(soon.labels.all.data());
  __builtin_prefetch(soon.labels.all.data() + soon.labels.all.size() / 2);
  __builtin_prefetch(soon.amounts.data());
}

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
  static void ForEachNamed(const Term& term, const KeyRows& key,
                           absl::FunctionRef<void(const SparseBits&)> visit);
  void MatchTerms(absl::Span<const Term> terms, const LabelIndex& index, Bits& matched);
  void AddSubsetMatches(const Filter& filter);

  Bits all_;
  Bits any_subset_;  // Empty if there is no such row.
  LabelIndex own_labels_;
  LabelIndex all_labels_;  // Empty unless some node awaits labels.

  Bits matched_, before_term_, with_own_, with_all_, with_some_;
};

}  // namespace plimsoll::quota
