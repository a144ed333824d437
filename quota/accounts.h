// The tracker's limits and usage as plain numbers, for a planner that tries many what-ifs on its
// own copy.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "plimsoll/kube/node.h"
#include "plimsoll/quota/tracker.h"
#include "quota/sparse_bits.h"

namespace plimsoll::quota {

inline constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

// One resource of one quota, or one of the Totals. Amounts are as amount.h has them.
struct Account {
  int64_t soft = kUnlimited;  // Never above `hard`.
  int64_t hard = kUnlimited;
  int64_t minimum = 0;  // Only the Totals have one.
  int64_t used = 0;     // Registered, upcoming and reserved. Saturates at INT64_MAX.
  // The same as the hard limit counts it, with uncertain nodes at their worst.
  int64_t worst = used;
  kube::ScaleReasons exempt;
  bool is_on_price = false;
  uint32_t counter = 0;  // The same for accounts on one resource under one selector.
};

// What one node adds to each of some accounts. Always positive.
struct Charge {
  SparseBits accounts;
  int64_t amount = 0;
};

class ChargeTable;

// A view of a tracker, which must outlive it and stay unchanged meanwhile. Most calls fill the
// tracker's caches, so only ResourceOf, Precedes and Describe suit many threads.
class Accounts {
 public:
  explicit Accounts(const Tracker& tracker) : tracker_(tracker) {}

  // Indexed by account. Unused numbers are unlimited.
  std::vector<Account> All() const;

  // One row for each, in their order. A node that the tracker lacks is charged nothing.
  ChargeTable OfVariants(const std::vector<Variant>& variants) const;
  ChargeTable OfRegisteredNodes(const std::vector<std::string_view>& names) const;

  // The names of the quotas that a node adds to, each once and in no order.
  std::vector<std::string> QuotasOfVariant(const Variant& variant) const;
  std::vector<std::string> QuotasOfRegisteredNode(std::string_view name) const;

  // What the account counts that has no known price, or empty.
  std::string FirstUnpriced(uint32_t account) const;

  const std::string& ResourceOf(uint32_t account) const;

  // Quotas by name and resource, then the Totals. Of limits that refuse a node, name the first.
  bool Precedes(uint32_t account, uint32_t other) const;

  // Names an account's limit, with the caller's figures for what is used and needed.
  Refusal Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const;

 private:
  const Tracker& tracker_;
};

}  // namespace plimsoll::quota
