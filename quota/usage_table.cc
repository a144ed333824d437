#include "quota/usage_table.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace plimsoll::quota {
namespace {

constexpr Bound kBounds[] = {Bound::kSoft, Bound::kHard};

size_t IndexOf(Bound bound) { return static_cast<size_t>(bound); }

int64_t RoomUnder(int64_t limit, int64_t used) {
  return limit == kUnlimited ? kUnlimited : std::max<int64_t>(limit - used, 0);
}

}  // namespace

UsageTable::AccountIds UsageTable::Open(const std::string* quota, Filter&& filter,
                                        Limits&& limits) {
  absl::InlinedVector<Symbol, 4> resources;
  for (const Limit& limit : limits) resources.push_back(limit.resource);
  const auto counters = counter_index_.Ensure(std::move(filter), resources);
  while (tallies_.size() < counter_index_.size()) {
    tallies_.emplace_back();
    for (std::vector<int64_t>& room : room_) room.push_back(0);
  }

  AccountIds accounts;
  for (size_t i = 0; i < limits.size(); ++i) {
    Tally& tally = tallies_[counters[i]];
    Tighten(tally, limits[i]);
    ever_exempt_.Add(limits[i].exempt);
    if (!counter_index_.AllUncounted()) UpdateRoom(counters[i]);
    const auto place = static_cast<uint32_t>(tally.accounts.size());
    accounts.push_back(accounts_.Add({std::move(limits[i]), quota, counters[i], place}));
    tally.accounts.push_back(accounts.back());
  }
  return accounts;
}

void UsageTable::Close(const AccountIds& accounts) {
  for (const uint32_t account : accounts) {
    const CounterId counter = accounts_[account].counter;
    const uint32_t place = accounts_[account].place;
    Tally& tally = tallies_[counter];
    tally.accounts[place] = tally.accounts.back();
    accounts_[tally.accounts[place]].place = place;
    tally.accounts.pop_back();
    if (tally.accounts.empty()) counter_index_.Remove(counter);
    Loosen(tally, LimitOf(account));
    accounts_.Free(account);
    UpdateRoom(counter);
  }
}

void UsageTable::Tighten(Tally& tally, const Limit& limit) {
  for (const Bound bound : kBounds) {
    int64_t& lowest = tally.lowest_limit[IndexOf(bound)];
    lowest = std::min(lowest, limit.At(bound));
  }
}

// Thousands of quotas may share a tally, so this looks at no more of them than it must.
void UsageTable::Loosen(Tally& tally, const Limit& closed) {
  for (const Bound bound : kBounds) {
    int64_t& lowest = tally.lowest_limit[IndexOf(bound)];
    if (closed.At(bound) > lowest) continue;
    lowest = kUnlimited;
    for (size_t i = 0; i < tally.accounts.size() && lowest > closed.At(bound); ++i)
      lowest = std::min(lowest, LimitOf(tally.accounts[i]).At(bound));
  }
}

void UsageTable::UpdateRoom(CounterId counter) {
  const Tally& tally = tallies_[counter];
  const int64_t hard = RoomUnder(tally.lowest_limit[IndexOf(Bound::kHard)], tally.WorstTotal());
  const int64_t soft = RoomUnder(tally.lowest_limit[IndexOf(Bound::kSoft)], tally.Total());
  room_[IndexOf(Bound::kHard)][counter] = hard;
  room_[IndexOf(Bound::kSoft)][counter] = std::min(soft, hard);
}

void UsageTable::Add(const NodeCharge& node_charge, int sign) {
  // While a tracker is first filled, Count will do all of this at once.
  if (counter_index_.AllUncounted()) return;
  const CounterIndex::ByResource& selecting = counter_index_.Selecting(node_charge.labels);
  for (const auto& [resource, amount] : node_charge.amounts) {
    const auto found = selecting.find(resource);
    if (amount == 0 || found == selecting.end()) continue;
    for (const CounterId counter : found->second) {
      tallies_[counter].usage[static_cast<size_t>(node_charge.stage)] += sign * amount;
      UpdateRoom(counter);
    }
  }
}

absl::flat_hash_map<CounterId, UsageTable::Cost> UsageTable::CostsOf(
    const UncertainCharge& uncertain) {
  absl::flat_hash_map<CounterId, Cost> costs;
  const auto each_cost = [&](const std::vector<NodeCharge>& node_charges, auto visit) {
    for (const NodeCharge& node_charge : node_charges) {
      for (const auto& [resource, counters] : counter_index_.Selecting(node_charge.labels)) {
        const int64_t amount = node_charge.AmountOf(resource);
        if (amount == 0) continue;
        for (const CounterId counter : counters) visit(costs[counter], amount);
      }
    }
  };
  each_cost(uncertain.possible,
            [](Cost& cost, int64_t amount) { cost.worst = std::max(cost.worst, amount); });
  each_cost(uncertain.likely, [](Cost& cost, int64_t amount) {
    cost.likely = std::min(Saturate(Sum(cost.likely) + amount), cost.worst);
  });
  return costs;
}

void UsageTable::Add(const UncertainCharge& uncertain, int sign, const std::vector<bool>* only) {
  if (only == nullptr && counter_index_.AllUncounted()) return;
  for (const auto& [counter, cost] : CostsOf(uncertain)) {
    if (only != nullptr && !(*only)[counter]) continue;
    Tally& tally = tallies_[counter];
    if (uncertain.stage != Stage::kRegistered)
      tally.usage[static_cast<size_t>(uncertain.stage)] += Sum(cost.likely) * sign;
    tally.margin += Sum(cost.worst - cost.likely) * sign;
    UpdateRoom(counter);
  }
}

void UsageTable::Count(BulkCounter& bulk_counter,
                       const std::vector<const UncertainCharge*>& uncertain_charges) {
  std::vector<bool> counted(uncertain_charges.empty() ? 0 : tallies_.size());
  counter_index_.VisitUncounted(
      [&](const Filter& filter, const CounterIndex::CounterList& counters) {
        bulk_counter.Select(filter);
        for (const CounterIndex::Counter& counter : counters) {
          tallies_[counter.id].usage = bulk_counter.UsageOf(counter.resource);
          tallies_[counter.id].margin = 0;
          UpdateRoom(counter.id);
          if (!uncertain_charges.empty()) counted[counter.id] = true;
        }
      });
  for (const UncertainCharge* uncertain : uncertain_charges) Add(*uncertain, 1, &counted);
}

std::vector<Account> UsageTable::AllAccounts() const {
  std::vector<Account> all(accounts_.size());
  for (uint32_t account = 0; account < accounts_.size(); ++account) {
    const Limit& limit = LimitOf(account);
    if (limit.resource == Symbol()) continue;
    const Tally& tally = tallies_[accounts_[account].counter];
    all[account] = {
        limit.soft,         limit.hard,   limit.minimum,     tally.Total(),
        tally.WorstTotal(), limit.exempt, limit.IsOnPrice(), accounts_[account].counter};
    // Many unknown prices say no more than one, and would leave a planner's sums no room.
    for (int64_t* usage : {&all[account].used, &all[account].worst}) {
      if (limit.IsOnPrice() && *usage >= kUnknownPrice)
        *usage = kUnknownPrice + *usage % kUnknownPrice;
    }
  }
  return all;
}

std::vector<std::string> UsageTable::QuotasCharged(const NodeCharge& node_charge) {
  absl::flat_hash_set<const std::string*> seen;
  std::vector<std::string> quotas;
  for (const auto& [resource, counters] : counter_index_.Selecting(node_charge.labels)) {
    if (node_charge.AmountOf(resource) == 0) continue;
    for (const CounterId counter : counters) {
      for (const uint32_t account : tallies_[counter].accounts) {
        const std::string* quota = accounts_[account].quota;
        if (quota != nullptr && seen.insert(quota).second) quotas.push_back(*quota);
      }
    }
  }
  return quotas;
}

bool UsageTable::Selects(uint32_t account, const NodeCharge& node_charge) {
  const CounterIndex::ByResource& selecting = counter_index_.Selecting(node_charge.labels);
  const auto found = selecting.find(LimitOf(account).resource);
  return found != selecting.end() &&
         std::count(found->second.begin(), found->second.end(), accounts_[account].counter) > 0;
}

int64_t UsageTable::RoomFor(CounterId counter, Bound bound, kube::ScaleReason reason) const {
  const Tally& tally = tallies_[counter];
  int64_t room = kUnlimited;
  for (const uint32_t account : tally.accounts) {
    const Limit& limit = LimitOf(account);
    if (limit.exempt.Has(reason)) continue;
    room = std::min({room, RoomUnder(limit.At(bound), tally.Total()),
                     RoomUnder(limit.hard, tally.WorstTotal())});
  }
  return room;
}

Headroom UsageTable::HeadroomFor(const NodeCharge& node, Bound bound, kube::ScaleReason reason) {
  const CounterIndex::ByResource& selecting = counter_index_.Selecting(node.labels);
  const std::vector<int64_t>& room = room_[IndexOf(bound)];
  int64_t nodes = kUnlimited;
  NodeCharge scarce;  // The resources that run out first. Only they can refuse one node more.
  for (const auto& [resource, each] : node.amounts) {
    const auto found = selecting.find(resource);
    if (each == 0 || found == selecting.end()) continue;
    int64_t least = kUnlimited;
    if (ever_exempt_.Has(reason)) {
      for (const CounterId counter : found->second)
        least = std::min(least, RoomFor(counter, bound, reason));
    } else {
      for (const CounterId counter : found->second) least = std::min(least, room[counter]);
    }
    if (least == kUnlimited || least / each > nodes) continue;
    if (least / each < nodes) scarce.amounts.clear();
    nodes = least / each;
    scarce.amounts.emplace_back(resource, each);
  }
  if (nodes == kUnlimited) return {.nodes = nodes};
  return {.nodes = nodes, .binding = RefuseAmong(selecting, scarce, nodes + 1, bound, reason)};
}

std::optional<Refusal> UsageTable::Refuse(const NodeCharge& node, int64_t count, Bound bound,
                                          kube::ScaleReason reason) {
  if (count <= 0) return std::nullopt;
  return RefuseAmong(counter_index_.Selecting(node.labels), node, count, bound, reason);
}

std::optional<Refusal> UsageTable::RefuseAmong(const CounterIndex::ByResource& selecting,
                                               const NodeCharge& node, int64_t count, Bound bound,
                                               kube::ScaleReason reason) const {
  const std::vector<int64_t>& room = room_[IndexOf(bound)];
  std::optional<uint32_t> first;
  int64_t first_needed = 0;
  for (const auto& [resource, each] : node.amounts) {
    const auto found = selecting.find(resource);
    if (found == selecting.end()) continue;
    const int64_t needed = Saturate(Sum(each) * count);
    for (const CounterId counter : found->second) {
      if (room[counter] >= needed) continue;
      for (const uint32_t account : tallies_[counter].accounts) {
        if (!Refuses(account, {needed, needed}, bound, reason)) continue;
        if (first && !Precedes(account, *first)) continue;
        first = account;
        first_needed = needed;
      }
    }
  }
  if (!first) return std::nullopt;
  return RefusalBy(*first, {first_needed, first_needed}, bound);
}

std::optional<Refusal> UsageTable::Refuse(const UncertainCharge& nodes, Bound bound,
                                          kube::ScaleReason reason) {
  std::optional<std::pair<uint32_t, Cost>> first;
  for (const auto& [counter, cost] : CostsOf(nodes)) {
    for (const uint32_t account : tallies_[counter].accounts) {
      if (Refuses(account, cost, bound, reason) && (!first || Precedes(account, first->first)))
        first = {account, cost};
    }
  }
  if (!first) return std::nullopt;
  return RefusalBy(first->first, first->second, bound);
}

bool UsageTable::Refuses(uint32_t account, Cost cost, Bound bound, kube::ScaleReason reason) const {
  const Tally& tally = tallies_[accounts_[account].counter];
  const Limit& limit = LimitOf(account);
  if (limit.exempt.Has(reason)) return false;
  return cost.likely > RoomUnder(limit.At(bound), tally.Total()) ||
         cost.worst > RoomUnder(limit.hard, tally.WorstTotal());
}

Refusal UsageTable::RefusalBy(uint32_t account, Cost cost, Bound bound) const {
  const Tally& tally = tallies_[accounts_[account].counter];
  const Limit& limit = LimitOf(account);
  const bool likely_fits = cost.likely <= RoomUnder(limit.At(bound), tally.Total());
  if (!likely_fits && limit.At(bound) < limit.hard)
    return Describe(account, bound, tally.Total(), cost.likely);
  Refusal refusal = Describe(account, Bound::kHard, tally.WorstTotal(), cost.worst);
  refusal.worst_case = likely_fits;
  return refusal;
}

bool UsageTable::Precedes(uint32_t account, uint32_t other) const {
  const Entry& a = accounts_[account];
  const Entry& b = accounts_[other];
  if (a.quota == b.quota) return a.limit.resource.text() < b.limit.resource.text();
  if (a.quota == nullptr || b.quota == nullptr) return b.quota == nullptr;
  return *a.quota < *b.quota;
}

Refusal UsageTable::Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const {
  const Entry& entry = accounts_[account];
  const std::string& resource = entry.limit.resource.text();
  return {.quota = entry.quota == nullptr ? "" : *entry.quota,
          .resource = resource,
          .hard = entry.limit.hard != kUnlimited && entry.limit.At(bound) == entry.limit.hard,
          .limit = entry.limit.QuantityAt(bound),
          .used = ToQuantity(resource, used),
          .needed = ToQuantity(resource, needed),
          .unpriced = entry.limit.IsOnPrice() && needed >= kUnknownPrice ? "the new node" : ""};
}

}  // namespace plimsoll::quota
