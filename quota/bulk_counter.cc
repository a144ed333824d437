#include "quota/bulk_counter.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "absl/hash/hash.h"
#include "base/lookup.h"

namespace plimsoll::quota {
namespace {

constexpr size_t kWordBits = 64;

auto SizeOf(const NodeCharge& node_charge) {
  return std::tie(node_charge.stage, node_charge.amounts);
}

std::vector<const NodeCharge*> GroupBySize(const std::vector<const NodeCharge*>& node_charges) {
  // Sizes that share a hash only make for more runs.
  absl::flat_hash_map<size_t, std::vector<const NodeCharge*>> by_hash;
  for (const NodeCharge* node_charge : node_charges) {
    by_hash[absl::HashOf(node_charge->stage, node_charge->amounts)].push_back(node_charge);
  }
  std::vector<const NodeCharge*> rows;
  rows.reserve(node_charges.size());
  for (const auto& [hash, alike] : by_hash) rows.insert(rows.end(), alike.begin(), alike.end());
  return rows;
}

}  // namespace

BulkCounter::BulkCounter(const std::vector<const NodeCharge*>& node_charges)
    : words_((node_charges.size() + kWordBits - 1) / kWordBits) {
  const std::vector<const NodeCharge*> rows = GroupBySize(node_charges);
  const bool labels_awaited = std::any_of(
      rows.begin(), rows.end(), [](const NodeCharge* row) { return row->labels.awaits_labels(); });

  for (size_t i = 0; i < rows.size(); ++i) {
    const Rows row{static_cast<uint32_t>(i / kWordBits), uint64_t{1} << (i % kWordBits)};
    if (i % kWordBits == 0 || SizeOf(*rows[i]) != SizeOf(*rows[i - 1])) AddRun(*rows[i], row.word);
    runs_.back().mask |= row.mask;
    Index(rows[i]->labels.own(), row, own_labels_);
    if (labels_awaited) Index(rows[i]->labels.all, row, all_labels_);
  }
  selected_.resize(runs_.size());
}

void BulkCounter::Index(absl::Span<const Label> labels, Rows row, LabelIndex& index) {
  const auto append = [row](RowList& list) {
    if (list.empty() || list.back().word != row.word) list.push_back({row.word, 0});
    list.back().mask |= row.mask;
  };
  for (const Label& label : labels) {
    KeyRows& rows = index[label.key];
    append(rows.any_value);
    append(rows.by_value[label.value]);
  }
}

void BulkCounter::AddRun(const NodeCharge& node_charge, uint32_t word) {
  const auto run = static_cast<uint32_t>(runs_.size());
  runs_.push_back({word, 0});
  for (const auto& [resource, amount] : node_charge.amounts) {
    if (amount > 0) shares_[resource].push_back({run, node_charge.stage, amount});
  }
}

void BulkCounter::Match(const Filter& filter, const LabelIndex& index, Bits& matched) {
  const auto mark = [this](const RowList& list) {
    for (const Rows& rows : list) term_rows_[rows.word] |= rows.mask;
  };
  const auto mark_named_rows = [&mark](const Term& term, const KeyRows& rows) {
    if (term.values.empty()) {
      mark(rows.any_value);
    } else if (term.op == Term::Operator::kIn || term.op == Term::Operator::kNotIn) {
      for (const Symbol& value : term.values) {
        if (auto* found = FindOrNull(rows.by_value, value)) mark(*found);
      }
    } else {
      for (const auto& [value, list] : rows.by_value) {
        if (term.Accepts(value)) mark(list);
      }
    }
  };

  matched.assign(words_, ~uint64_t{0});
  for (const Term& term : filter) {
    term_rows_.assign(words_, 0);
    if (auto* key = FindOrNull(index, term.key)) mark_named_rows(term, *key);
    // NotIn and DoesNotExist name the rows that they refuse.
    const uint64_t flip = term.AcceptsAbsence() ? ~uint64_t{0} : 0;
    for (size_t i = 0; i < matched.size(); ++i) matched[i] &= term_rows_[i] ^ flip;
  }
}

void BulkCounter::Select(const Filter& filter) {
  Match(filter, own_labels_, matched_);
  if (!all_labels_.empty()) {
    Match(filter, all_labels_, matched_later_);
    for (size_t i = 0; i < matched_.size(); ++i) matched_[i] |= matched_later_[i];
  }
  for (size_t run = 0; run < runs_.size(); ++run) {
    selected_[run] = std::popcount(matched_[runs_[run].word] & runs_[run].mask);
  }
}

Usage BulkCounter::UsageOf(const Symbol& resource) const {
  Usage usage{};
  const auto shares = shares_.find(resource);
  if (shares == shares_.end()) return usage;
  for (const Share& share : shares->second) {
    usage[static_cast<size_t>(share.stage)] += Sum(share.amount) * selected_[share.run];
  }
  return usage;
}

}  // namespace plimsoll::quota
