// Limits, and the running sums that they are held against.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "plimsoll/quota/tracker.h"
#include "quota/accounts.h"
#include "quota/census.h"
#include "quota/limit.h"
#include "quota/meters.h"
#include "quota/slots.h"

namespace plimsoll::quota {

// New limits start uncounted. Post and Unpost keep the rest exact, and Count catches them up: it
// must come before any reading.
class Books {
 public:
  using AccountIds = absl::InlinedVector<uint32_t, 4>;

  // One account for each limit. `quota` is null for the Totals, and must outlive the accounts.
  AccountIds Open(const std::string* quota, Filter filter, Limits limits);
  void Close(const AccountIds& accounts);

  void Post(const Footprint& footprint) { Add(footprint, 1); }
  void Unpost(const Footprint& footprint) { Add(footprint, -1); }
  void Post(const Prospect& prospect) { Add(prospect, 1, nullptr); }
  void Unpost(const Prospect& prospect) { Add(prospect, -1, nullptr); }

  bool NeedsCount() const { return meters_.AnyUncounted(); }
  void Count(Census& census, const std::vector<const Prospect*>& prospects);

  const Limit& LimitOf(uint32_t account) const { return accounts_[account].limit; }
  const Usage& UsageOf(uint32_t account) const { return tallies_[accounts_[account].meter].usage; }
  std::vector<Account> AllAccounts() const;
  std::vector<Charge> ChargesOf(const Footprint& footprint);
  std::vector<std::string> QuotasCharged(const Footprint& footprint);

  Headroom HeadroomFor(const Footprint& node, Bound bound);
  // The first limit, by Precedes, that has no room for `count` such nodes.
  std::optional<Refusal> Refuse(const Footprint& node, int64_t count, Bound bound);
  std::optional<Refusal> Refuse(const Prospect& nodes, Bound bound);

  bool Precedes(uint32_t account, uint32_t other) const;
  Refusal Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const;

 private:
  struct Entry {
    Limit limit;  // Its resource is null in a free slot.
    const std::string* quota = nullptr;
    MeterId meter = 0;
  };

  struct Tally {
    Usage usage{};
    Sum margin = 0;  // What the prospects' worst case adds to `usage`.
    std::array<int64_t, 2> lowest_limit = {kUnlimited, kUnlimited};  // Indexed by Bound.
    absl::InlinedVector<uint32_t, 4> accounts;

    int64_t Total() const { return Saturate(usage[0] + usage[1] + usage[2]); }
    int64_t WorstTotal() const { return Saturate(usage[0] + usage[1] + usage[2] + margin); }
  };

  // What some nodes add to one meter.
  struct Cost {
    int64_t likely = 0;
    int64_t worst = 0;
  };

  absl::flat_hash_map<MeterId, Cost> CostsOf(const Prospect& prospect);
  // Adds to the meters in `only`, or to all if it is null.
  void Add(const Prospect& prospect, int sign, const std::vector<bool>* only);
  bool Refuses(uint32_t account, Cost cost, Bound bound) const;
  Refusal RefusalBy(uint32_t account, Cost cost, Bound bound) const;
  void Add(const Footprint& footprint, int sign);
  void Tighten(Tally& tally, const Limit& limit);
  void UpdateRoom(MeterId meter);
  std::optional<Refusal> RefuseAmong(const Meters::ByResource& selecting, const Footprint& node,
                                     int64_t count, Bound bound) const;

  Meters meters_;
  Slots<Entry> accounts_;
  std::vector<Tally> tallies_;  // Indexed by MeterId.
  // What each meter's lowest limit leaves, by Bound. Apart from the tallies, as a check reads
  // thousands of these and nothing else.
  std::array<std::vector<int64_t>, 2> room_;
};

}  // namespace plimsoll::quota
