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
#include "quota/bulk_counter.h"
#include "quota/counter_index.h"
#include "quota/limit.h"
#include "quota/slots.h"

namespace plimsoll::quota {

// New limits start uncounted. AddCharge and RemoveCharge keep the rest exact, and Count catches
// them up: it must come before any reading.
class UsageTable {
 public:
  using AccountIds = absl::InlinedVector<uint32_t, 4>;

  // One account for each limit. `quota` is null for the Totals, and must outlive the accounts.
  AccountIds Open(const std::string* quota, Filter&& filter, Limits&& limits);
  void Close(const AccountIds& accounts);

  void AddCharge(const NodeCharge& node_charge) { Add(node_charge, 1); }
  void RemoveCharge(const NodeCharge& node_charge) { Add(node_charge, -1); }
  void AddCharge(const UncertainCharge& uncertain) { Add(uncertain, 1, nullptr); }
  void RemoveCharge(const UncertainCharge& uncertain) { Add(uncertain, -1, nullptr); }

  // The label keys that selectors read, and a number that rises when they gain one.
  std::vector<Symbol> SelectedKeys() const { return counter_index_.Keys(); }
  uint64_t keys_added() const { return counter_index_.keys_added(); }

  bool NeedsCount() const { return counter_index_.AnyUncounted(); }
  void Count(BulkCounter& bulk_counter,
             const std::vector<const UncertainCharge*>& uncertain_charges);

  const Limit& LimitOf(uint32_t account) const { return accounts_[account].limit; }
  const Filter& FilterOf(uint32_t account) const {
    return counter_index_.FilterOf(accounts_[account].counter);
  }
  int64_t WorstTotalOf(uint32_t account) const {
    return tallies_[accounts_[account].counter].WorstTotal();
  }
  const Usage& UsageOf(uint32_t account) const {
    return tallies_[accounts_[account].counter].usage;
  }
  std::vector<Account> AllAccounts() const;
  std::vector<std::string> QuotasCharged(const NodeCharge& node_charge);

  bool Selects(uint32_t account, const NodeCharge& node_charge);

  Headroom HeadroomFor(const NodeCharge& node, Bound bound, kube::ScaleReason reason);
  // The first limit, by Precedes, that has no room for `count` such nodes.
  std::optional<Refusal> Refuse(const NodeCharge& node, int64_t count, Bound bound,
                                kube::ScaleReason reason);
  std::optional<Refusal> Refuse(const UncertainCharge& nodes, Bound bound,
                                kube::ScaleReason reason);

  bool Precedes(uint32_t account, uint32_t other) const;
  Refusal Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const;

 private:
  struct Entry {
    Limit limit;  // Its resource is null in a free slot.
    const std::string* quota = nullptr;
    CounterId counter = 0;
    uint32_t place = 0;  // Among its tally's accounts.
  };

  struct Tally {
    Usage usage{};
    Sum margin = 0;  // What the uncertain charges' worst case adds to `usage`.
    std::array<int64_t, 2> lowest_limit = {kUnlimited, kUnlimited};  // Indexed by Bound.
    absl::InlinedVector<uint32_t, 4> accounts;

    int64_t Total() const { return Saturate(usage[0] + usage[1] + usage[2]); }
    int64_t WorstTotal() const { return Saturate(usage[0] + usage[1] + usage[2] + margin); }
  };

  // What some nodes add to one counter.
  struct Cost {
    int64_t likely = 0;
    int64_t worst = 0;
  };

  absl::flat_hash_map<CounterId, Cost> CostsOf(const UncertainCharge& uncertain);
  // Adds to the counters in `only`, or to all if it is null.
  void Add(const UncertainCharge& uncertain, int sign, const std::vector<bool>* only);
  bool Refuses(uint32_t account, Cost cost, Bound bound, kube::ScaleReason reason) const;
  // Like `room_`, with only the limits that are checked for the reason.
  int64_t RoomFor(CounterId counter, Bound bound, kube::ScaleReason reason) const;
  Refusal RefusalBy(uint32_t account, Cost cost, Bound bound) const;
  void Add(const NodeCharge& node_charge, int sign);
  void Tighten(Tally& tally, const Limit& limit);
  void Loosen(Tally& tally, const Limit& closed);
  void UpdateRoom(CounterId counter);
  std::optional<Refusal> RefuseAmong(const CounterIndex::ByResource& selecting,
                                     const NodeCharge& node, int64_t count, Bound bound,
                                     kube::ScaleReason reason) const;

  CounterIndex counter_index_;
  Slots<Entry> accounts_;
  std::vector<Tally> tallies_;  // Indexed by CounterId.
  // What each counter's lowest limit leaves, by Bound. Apart from the tallies, as a check reads
  // thousands of these and nothing else.
  std::array<std::vector<int64_t>, 2> room_;
  kube::ScaleReasons ever_exempt_;  // By any limit. For the other reasons `room_` is exact.
};

}  // namespace plimsoll::quota
