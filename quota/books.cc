#include "quota/books.h"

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

Books::AccountIds Books::Open(const std::string* quota, Filter filter, Limits limits) {
  absl::InlinedVector<Symbol, 4> resources;
  for (const Limit& limit : limits) resources.push_back(limit.resource);
  const auto meters = meters_.Ensure(std::move(filter), resources);
  tallies_.resize(meters_.size());
  for (std::vector<int64_t>& room : room_) room.resize(meters_.size());

  AccountIds accounts;
  for (size_t i = 0; i < limits.size(); ++i) {
    Tally& tally = tallies_[meters[i]];
    Tighten(tally, limits[i]);
    UpdateRoom(meters[i]);
    accounts.push_back(accounts_.Add({std::move(limits[i]), quota, meters[i]}));
    tally.accounts.push_back(accounts.back());
  }
  return accounts;
}

void Books::Close(const AccountIds& accounts) {
  for (const uint32_t account : accounts) {
    const MeterId meter = accounts_[account].meter;
    accounts_.Free(account);
    Tally& tally = tallies_[meter];
    tally.accounts.erase(std::find(tally.accounts.begin(), tally.accounts.end(), account));
    if (tally.accounts.empty()) meters_.Remove(meter);
    tally.lowest_limit.fill(kUnlimited);
    for (const uint32_t other : tally.accounts) Tighten(tally, LimitOf(other));
    UpdateRoom(meter);
  }
}

void Books::Tighten(Tally& tally, const Limit& limit) {
  for (const Bound bound : kBounds) {
    int64_t& lowest = tally.lowest_limit[IndexOf(bound)];
    lowest = std::min(lowest, limit.At(bound));
  }
}

void Books::UpdateRoom(MeterId meter) {
  const Tally& tally = tallies_[meter];
  const int64_t hard = RoomUnder(tally.lowest_limit[IndexOf(Bound::kHard)], tally.WorstTotal());
  const int64_t soft = RoomUnder(tally.lowest_limit[IndexOf(Bound::kSoft)], tally.Total());
  room_[IndexOf(Bound::kHard)][meter] = hard;
  room_[IndexOf(Bound::kSoft)][meter] = std::min(soft, hard);
}

void Books::Add(const Footprint& footprint, int sign) {
  // While a tracker is first filled, Count will do all of this at once.
  if (meters_.AllUncounted()) return;
  const Meters::ByResource& selecting = meters_.Selecting(footprint.labels);
  for (const auto& [resource, amount] : footprint.amounts) {
    const auto found = selecting.find(resource);
    if (amount == 0 || found == selecting.end()) continue;
    for (const MeterId meter : found->second) {
      tallies_[meter].usage[static_cast<size_t>(footprint.stage)] += sign * amount;
      UpdateRoom(meter);
    }
  }
}

absl::flat_hash_map<MeterId, Books::Cost> Books::CostsOf(const Prospect& prospect) {
  absl::flat_hash_map<MeterId, Cost> costs;
  const auto each_cost = [&](const std::vector<Footprint>& footprints, auto visit) {
    for (const Footprint& footprint : footprints) {
      for (const auto& [resource, meters] : meters_.Selecting(footprint.labels)) {
        const int64_t amount = footprint.AmountOf(resource);
        if (amount == 0) continue;
        for (const MeterId meter : meters) visit(costs[meter], amount);
      }
    }
  };
  each_cost(prospect.possible,
            [](Cost& cost, int64_t amount) { cost.worst = std::max(cost.worst, amount); });
  each_cost(prospect.likely, [](Cost& cost, int64_t amount) {
    cost.likely = std::min(Saturate(Sum(cost.likely) + amount), cost.worst);
  });
  return costs;
}

void Books::Add(const Prospect& prospect, int sign, const std::vector<bool>* only) {
  if (only == nullptr && meters_.AllUncounted()) return;
  for (const auto& [meter, cost] : CostsOf(prospect)) {
    if (only != nullptr && !(*only)[meter]) continue;
    Tally& tally = tallies_[meter];
    if (prospect.stage != Stage::kRegistered)
      tally.usage[static_cast<size_t>(prospect.stage)] += Sum(cost.likely) * sign;
    tally.margin += Sum(cost.worst - cost.likely) * sign;
    UpdateRoom(meter);
  }
}

void Books::Count(Census& census, const std::vector<const Prospect*>& prospects) {
  std::vector<bool> counted(prospects.empty() ? 0 : tallies_.size());
  meters_.VisitUncounted([&](const Filter& filter, const Meters::MeterList& meters) {
    census.Select(filter);
    for (const Meters::Meter& meter : meters) {
      tallies_[meter.id].usage = census.UsageOf(meter.resource);
      tallies_[meter.id].margin = 0;
      UpdateRoom(meter.id);
      if (!prospects.empty()) counted[meter.id] = true;
    }
  });
  for (const Prospect* prospect : prospects) Add(*prospect, 1, &counted);
}

std::vector<Account> Books::AllAccounts() const {
  std::vector<Account> all(accounts_.size());
  for (uint32_t account = 0; account < accounts_.size(); ++account) {
    const Limit& limit = LimitOf(account);
    if (limit.resource == Symbol()) continue;
    const Tally& tally = tallies_[accounts_[account].meter];
    all[account] = {limit.soft, limit.hard, limit.minimum, tally.Total(), tally.WorstTotal()};
  }
  return all;
}

std::vector<Charge> Books::ChargesOf(const Footprint& footprint) {
  // A fair share of all accounts is charged, so a pass over them beats a sort.
  std::vector<int64_t> by_account(accounts_.size());
  size_t count = 0;
  for (const auto& [resource, meters] : meters_.Selecting(footprint.labels)) {
    const int64_t amount = footprint.AmountOf(resource);
    if (amount == 0) continue;
    for (const MeterId meter : meters) {
      for (const uint32_t account : tallies_[meter].accounts) by_account[account] = amount;
      count += tallies_[meter].accounts.size();
    }
  }
  std::vector<Charge> charges;
  charges.reserve(count);
  for (uint32_t account = 0; charges.size() < count; ++account) {
    if (by_account[account] > 0) charges.push_back({account, by_account[account]});
  }
  return charges;
}

std::vector<std::string> Books::QuotasCharged(const Footprint& footprint) {
  absl::flat_hash_set<const std::string*> seen;
  std::vector<std::string> quotas;
  for (const auto& [resource, meters] : meters_.Selecting(footprint.labels)) {
    if (footprint.AmountOf(resource) == 0) continue;
    for (const MeterId meter : meters) {
      for (const uint32_t account : tallies_[meter].accounts) {
        const std::string* quota = accounts_[account].quota;
        if (quota != nullptr && seen.insert(quota).second) quotas.push_back(*quota);
      }
    }
  }
  return quotas;
}

Headroom Books::HeadroomFor(const Footprint& node, Bound bound) {
  const Meters::ByResource& selecting = meters_.Selecting(node.labels);
  const std::vector<int64_t>& room = room_[IndexOf(bound)];
  int64_t nodes = kUnlimited;
  Footprint scarce;  // The resources that run out first. Only they can refuse one node more.
  for (const auto& [resource, each] : node.amounts) {
    const auto found = selecting.find(resource);
    if (each == 0 || found == selecting.end()) continue;
    int64_t least = kUnlimited;
    for (const MeterId meter : found->second) least = std::min(least, room[meter]);
    if (least == kUnlimited || least / each > nodes) continue;
    if (least / each < nodes) scarce.amounts.clear();
    nodes = least / each;
    scarce.amounts.emplace_back(resource, each);
  }
  if (nodes == kUnlimited) return {.nodes = nodes};
  return {.nodes = nodes, .binding = RefuseAmong(selecting, scarce, nodes + 1, bound)};
}

std::optional<Refusal> Books::Refuse(const Footprint& node, int64_t count, Bound bound) {
  if (count <= 0) return std::nullopt;
  return RefuseAmong(meters_.Selecting(node.labels), node, count, bound);
}

std::optional<Refusal> Books::RefuseAmong(const Meters::ByResource& selecting,
                                          const Footprint& node, int64_t count, Bound bound) const {
  const std::vector<int64_t>& room = room_[IndexOf(bound)];
  std::optional<uint32_t> first;
  int64_t first_needed = 0;
  for (const auto& [resource, each] : node.amounts) {
    const auto found = selecting.find(resource);
    if (found == selecting.end()) continue;
    const int64_t needed = Saturate(Sum(each) * count);
    for (const MeterId meter : found->second) {
      if (room[meter] >= needed) continue;
      for (const uint32_t account : tallies_[meter].accounts) {
        if (!Refuses(account, {needed, needed}, bound)) continue;
        if (first && !Precedes(account, *first)) continue;
        first = account;
        first_needed = needed;
      }
    }
  }
  if (!first) return std::nullopt;
  return RefusalBy(*first, {first_needed, first_needed}, bound);
}

std::optional<Refusal> Books::Refuse(const Prospect& nodes, Bound bound) {
  std::optional<std::pair<uint32_t, Cost>> first;
  for (const auto& [meter, cost] : CostsOf(nodes)) {
    for (const uint32_t account : tallies_[meter].accounts) {
      if (Refuses(account, cost, bound) && (!first || Precedes(account, first->first)))
        first = {account, cost};
    }
  }
  if (!first) return std::nullopt;
  return RefusalBy(first->first, first->second, bound);
}

bool Books::Refuses(uint32_t account, Cost cost, Bound bound) const {
  const Tally& tally = tallies_[accounts_[account].meter];
  const Limit& limit = LimitOf(account);
  return cost.likely > RoomUnder(limit.At(bound), tally.Total()) ||
         cost.worst > RoomUnder(limit.hard, tally.WorstTotal());
}

Refusal Books::RefusalBy(uint32_t account, Cost cost, Bound bound) const {
  const Tally& tally = tallies_[accounts_[account].meter];
  const Limit& limit = LimitOf(account);
  const bool likely_fits = cost.likely <= RoomUnder(limit.At(bound), tally.Total());
  if (!likely_fits && limit.At(bound) < limit.hard)
    return Describe(account, bound, tally.Total(), cost.likely);
  Refusal refusal = Describe(account, Bound::kHard, tally.WorstTotal(), cost.worst);
  refusal.worst_case = likely_fits;
  return refusal;
}

bool Books::Precedes(uint32_t account, uint32_t other) const {
  const Entry& a = accounts_[account];
  const Entry& b = accounts_[other];
  if (a.quota == b.quota) return a.limit.resource.text() < b.limit.resource.text();
  if (a.quota == nullptr || b.quota == nullptr) return b.quota == nullptr;
  return *a.quota < *b.quota;
}

Refusal Books::Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const {
  const Entry& entry = accounts_[account];
  const std::string& resource = entry.limit.resource.text();
  return {.quota = entry.quota == nullptr ? "" : *entry.quota,
          .resource = resource,
          .hard = entry.limit.hard != kUnlimited && entry.limit.At(bound) == entry.limit.hard,
          .limit = entry.limit.QuantityAt(bound),
          .used = ToQuantity(resource, used),
          .needed = ToQuantity(resource, needed)};
}

}  // namespace plimsoll::quota
