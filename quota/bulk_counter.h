// Sums a resource over the nodes that a selector matches, 64 nodes at a time.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "quota/amount.h"
#include "quota/filter.h"
#include "quota/node_charge.h"

namespace plimsoll::quota {

using Usage = std::array<Sum, kStageCount>;  // Indexed by Stage.

// Each charge is one row of a bitset. Rows of equal size lie together, so a sum takes one bit
// count and one product for each run of them. The charges must stay unchanged while this lives.
class BulkCounter {
 public:
  explicit BulkCounter(const std::vector<const NodeCharge*>& node_charges);

  // Chooses the rows that UsageOf sums.
  void Select(const Filter& filter);
  Usage UsageOf(const Symbol& resource) const;

 private:
  using Bits = std::vector<uint64_t>;

  // Some rows within one word.
  struct Rows {
    uint32_t word;
    uint64_t mask;
  };
  using RowList = absl::InlinedVector<Rows, 1>;

  struct KeyRows {
    RowList any_value;
    absl::flat_hash_map<Symbol, RowList> by_value;
  };
  using LabelIndex = absl::flat_hash_map<Symbol, KeyRows>;

  // What each row of one run has of a resource.
  struct Share {
    uint32_t run;
    Stage stage;
    int64_t amount;
  };

  static void Index(absl::Span<const Label> labels, Rows row, LabelIndex& index);
  void AddRun(const NodeCharge& node_charge, uint32_t word);
  void Match(const Filter& filter, const LabelIndex& index, Bits& matched);

  size_t words_ = 0;
  std::vector<Rows> runs_;
  absl::flat_hash_map<Symbol, std::vector<Share>> shares_;
  LabelIndex own_labels_;
  LabelIndex all_labels_;  // Empty unless some node awaits labels.

  std::vector<int> selected_;  // How many rows of each run.
  Bits matched_, matched_later_, term_rows_;
};

}  // namespace plimsoll::quota
