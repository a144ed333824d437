// What each of many nodes adds to each of many accounts, with no entry for each pair.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "quota/accounts.h"
#include "quota/bulk_matcher.h"
#include "quota/node_charge.h"

namespace plimsoll::quota {

class UsageTable;

// Each node is a row. Accounts makes it, and the tracker must stay unchanged while it lives.
class ChargeTable {
 public:
  // The rows may point into `owned`.
  ChargeTable(const UsageTable& usage_table, std::vector<const NodeCharge*> rows,
              std::vector<NodeCharge> owned = {});
  ChargeTable(const ChargeTable&) = delete;
  ChargeTable& operator=(const ChargeTable&) = delete;

  // The first row that adds more than `amount`, which is not negative, to the account.
  std::optional<size_t> FirstRowOver(uint32_t account, int64_t amount);

  // By row, one charge for each resource. The accounts, which must be grouped by resource, are
  // numbered afresh from `first_number` on.
  std::vector<std::vector<Charge>> ChargesTo(absl::Span<const uint32_t> accounts,
                                             size_t first_number);

 private:
  // The most that any row in one word of a bitset has of a resource.
  struct Peak {
    size_t word;
    int64_t amount;
  };

  // Gives each account the next bit, sets it in the mask of each row that the account selects, and
  // returns those rows.
  SparseBits MarkSelected(absl::Span<const uint32_t> accounts, size_t first_bit,
                          std::vector<uint64_t>& masks);

  const UsageTable& usage_table_;
  std::vector<NodeCharge> owned_;
  std::vector<const NodeCharge*> rows_;
  BulkMatcher matcher_;
  SymbolMap<std::vector<Peak>> peaks_;
};

}  // namespace plimsoll::quota
