#include "quota/charge_table.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/lookup.h"
#include "quota/usage_table.h"

namespace plimsoll::quota {

ChargeTable::ChargeTable(const UsageTable& usage_table, std::vector<const NodeCharge*> rows,
                         std::vector<NodeCharge> owned)
    : usage_table_(usage_table),
      owned_(std::move(owned)),
      rows_(std::move(rows)),
      matcher_(rows_, usage_table.SelectedKeys()) {
  for (size_t row = 0; row < rows_.size(); ++row) {
    for (const auto& [resource, amount] : rows_[row]->amounts) {
      std::vector<Peak>& peaks = peaks_[resource];
      if (peaks.empty() || peaks.back().word != row / kWordBits)
        peaks.push_back({row / kWordBits, 0});
      peaks.back().amount = std::max(peaks.back().amount, amount);
    }
  }
}

std::optional<size_t> ChargeTable::FirstRowOver(uint32_t account, int64_t amount) {
  const Symbol& resource = usage_table_.LimitOf(account).resource;
  const std::vector<Peak>* peaks = FindOrNull(peaks_, resource);
  if (peaks == nullptr) return std::nullopt;
  const BulkMatcher::Bits* selected = nullptr;  // Most limits are too far off to need it.
  for (const Peak& peak : *peaks) {
    if (peak.amount <= amount) continue;
    if (selected == nullptr) selected = &matcher_.Match(usage_table_.FilterOf(account));
    for (uint64_t rows = (*selected)[peak.word]; rows != 0; rows &= rows - 1) {
      const size_t row = peak.word * kWordBits + std::countr_zero(rows);
      if (rows_[row]->AmountOf(resource) > amount) return row;
    }
  }
  return std::nullopt;
}

SparseBits ChargeTable::MarkSelected(absl::Span<const uint32_t> accounts, size_t first_bit,
                                     std::vector<uint64_t>& masks) {
  BulkMatcher::Bits marked(rows_.size() / kWordBits + 1);
  uint64_t bit = uint64_t{1} << first_bit;
  for (const uint32_t account : accounts) {
    const BulkMatcher::Bits& selected = matcher_.Match(usage_table_.FilterOf(account));
    for (size_t word = 0; word < marked.size(); ++word) {
      marked[word] |= selected[word];
      for (uint64_t rows = selected[word]; rows != 0; rows &= rows - 1)
        masks[word * kWordBits + std::countr_zero(rows)] |= bit;
    }
    bit <<= 1;
  }
  SparseBits rows;
  for (size_t word = 0; word < marked.size(); ++word) rows.AddWord(word, marked[word]);
  return rows;
}

std::vector<std::vector<Charge>> ChargeTable::ChargesTo(absl::Span<const uint32_t> accounts,
                                                        size_t first_number) {
  const auto resource_at = [&](size_t i) -> const Symbol& {
    return usage_table_.LimitOf(accounts[i]).resource;
  };
  std::vector<std::vector<Charge>> charges(rows_.size());
  std::vector<Symbol::Id> last_resource(rows_.size());
  std::vector<uint64_t> masks(rows_.size());
  // Each step takes the accounts on one resource whose numbers share a word.
  for (size_t begin = 0, end = 0; begin < accounts.size(); begin = end) {
    const Symbol& resource = resource_at(begin);
    const size_t number = first_number + begin;
    const size_t most = std::min(accounts.size(), begin + kWordBits - number % kWordBits);
    while (end < most && resource_at(end) == resource) ++end;
    for (const uint32_t row :
         MarkSelected(accounts.subspan(begin, end - begin), number % kWordBits, masks)) {
      const uint64_t mask = std::exchange(masks[row], 0);
      const int64_t amount = rows_[row]->AmountOf(resource);
      if (amount == 0) continue;
      if (std::exchange(last_resource[row], resource.id()) != resource.id())
        charges[row].emplace_back().amount = amount;
      charges[row].back().accounts.AddWord(number / kWordBits, mask);
    }
  }
  return charges;
}

}  // namespace plimsoll::quota
