#include "quota/bulk_counter.h"

#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "base/lookup.h"

namespace plimsoll::quota {
namespace {

// Without a flag that not every x86 processor allows, std::popcount is a call into a library.
uint32_t CountBits(uint64_t bits) {
  bits -= (bits >> 1) & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
  return (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56;
}

auto SizeOf(const NodeCharge& node_charge) {
  return std::tie(node_charge.stage, node_charge.amounts);
}

std::vector<const NodeCharge*> GroupBySize(const std::vector<const NodeCharge*>& node_charges) {
  // Sizes that share a hash only make for more runs.
  absl::flat_hash_map<size_t, std::vector<const NodeCharge*>> by_hash;
  for (size_t i = 0; i < node_charges.size(); ++i) {
    PrefetchAhead(node_charges, i);
    const NodeCharge* node_charge = node_charges[i];
    auto hash = static_cast<size_t>(node_charge->stage);
    for (const auto& [resource, amount] : node_charge->amounts)
      hash = (hash ^ resource.Hash()) * kGoldenRatio + amount;
    by_hash[hash].push_back(node_charge);
  }
  std::vector<const NodeCharge*> rows;
  rows.reserve(node_charges.size());
  for (const auto& [hash, alike] : by_hash) rows.insert(rows.end(), alike.begin(), alike.end());
  return rows;
}

}  // namespace

BulkCounter::BulkCounter(const std::vector<const NodeCharge*>& node_charges,
                         absl::Span<const Symbol> keys)
    : rows_(GroupBySize(node_charges)), matcher_(rows_, keys) {
  for (size_t row = 0; row < rows_.size(); ++row) {
    PrefetchAhead(rows_, row);
    const bool new_size = row == 0 || SizeOf(*rows_[row]) != SizeOf(*rows_[row - 1]);
    if (new_size) AddSize(*rows_[row]);
    if (new_size || row % kWordBits == 0) {
      runs_.push_back({static_cast<uint32_t>(row / kWordBits),
                       static_cast<uint32_t>(selected_before_.size() - 2), 0});
    }
    runs_.back().mask |= uint64_t{1} << (row % kWordBits);
  }
}

void BulkCounter::AddSize(const NodeCharge& node_charge) {
  const auto size = static_cast<uint32_t>(selected_before_.size() - 1);
  selected_before_.push_back(0);
  for (const auto& [resource, amount] : node_charge.amounts) {
    if (amount <= 0) continue;
    shares_[resource][static_cast<size_t>(node_charge.stage)].push_back(
        {size, static_cast<uint64_t>(amount)});
  }
}

void BulkCounter::Select(const Filter& filter) {
  const BulkMatcher::Bits& matched = matcher_.Match(filter);
  uint32_t selected = 0;
  for (const Run& run : runs_) {
    selected += CountBits(matched[run.word] & run.mask);
    selected_before_[run.size + 1] = selected;
  }
}

Usage BulkCounter::UsageOf(const Symbol& resource) const {
  Usage usage{};
  const auto* shares = FindOrNull(shares_, resource);
  for (size_t stage = 0; shares != nullptr && stage < kStageCount; ++stage) {
    absl::uint128 sum = 0;
    for (const auto [size, amount] : (*shares)[stage])
      sum += absl::uint128(amount) * (selected_before_[size + 1] - selected_before_[size]);
    usage[stage] = Sum(sum);
  }
  return usage;
}

}  // namespace plimsoll::quota
