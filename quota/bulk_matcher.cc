#include "quota/bulk_matcher.h"

#include <algorithm>

#include "base/lookup.h"

namespace plimsoll::quota {

BulkMatcher::BulkMatcher(absl::Span<const NodeCharge* const> rows, absl::Span<const Symbol> keys)
    : all_(rows.size() / kWordBits, ~uint64_t{0}) {
  all_.push_back((uint64_t{1} << (rows.size() % kWordBits)) - 1);
  for (const Symbol& key : keys) own_labels_[key];
  const auto awaits = [](const NodeCharge* row) { return row->labels.awaits_labels(); };
  if (std::any_of(rows.begin(), rows.end(), awaits)) all_labels_ = own_labels_;

  for (size_t row = 0; row < rows.size(); ++row) {
    PrefetchAhead(rows, row);
    const LabelSet& labels = rows[row]->labels;
    Index(labels.own(), row, own_labels_);
    if (!all_labels_.empty()) Index(labels.all, row, all_labels_);
    if (!labels.any_subset) continue;
    any_subset_.resize(all_.size());
    SparseBits::Of(row).AddTo(any_subset_);
  }
}

void BulkMatcher::Index(absl::Span<const Label> labels, size_t row, LabelIndex& index) {
  for (const Label& label : labels) {
    KeyRows* rows = FindOrNull(index, label.key);
    if (rows == nullptr) continue;
    rows->any_value.Add(row);
    rows->by_value[label.value].Add(row);
  }
}

void BulkMatcher::ForEachNamed(const Term& term, const KeyRows& key,
                               absl::FunctionRef<void(const SparseBits&)> visit) {
  if (term.values.empty()) {
    visit(key.any_value);
  } else if (term.op == Term::Operator::kIn || term.op == Term::Operator::kNotIn) {
    for (const Symbol& value : term.values) {
      if (auto* rows = FindOrNull(key.by_value, value)) visit(*rows);
    }
  } else {
    for (const auto& [value, rows] : key.by_value) {
      if (term.Accepts(value)) visit(rows);
    }
  }
}

// Beyond a copy, a term costs only the words that it names.
void BulkMatcher::MatchTerms(absl::Span<const Term> terms, const LabelIndex& index, Bits& matched) {
  matched = all_;
  for (const Term& term : terms) {
    const KeyRows& key = index.at(term.key);
    // NotIn and DoesNotExist name the rows that they refuse.
    if (term.AcceptsAbsence()) {
      ForEachNamed(term, key, [&](const SparseBits& rows) {
        for (const auto [word, mask] : rows.words()) matched[word] &= ~mask;
      });
      continue;
    }
    before_term_.swap(matched);
    matched.assign(all_.size(), 0);
    ForEachNamed(term, key, [&](const SparseBits& rows) {
      for (const auto [word, mask] : rows.words()) matched[word] |= before_term_[word] & mask;
    });
  }
}

void BulkMatcher::AddSubsetMatches(const Filter& filter) {
  with_some_ = any_subset_;
  for (absl::Span<const Term> rest = filter; !rest.empty();) {
    const absl::Span<const Term> terms = TakeTermsOnOneKey(rest);
    MatchTerms(terms, own_labels_, with_own_);
    MatchTerms(terms, all_labels_, with_all_);
    for (size_t i = 0; i < all_.size(); ++i) with_some_[i] &= with_own_[i] | with_all_[i];
  }
  for (size_t i = 0; i < all_.size(); ++i) matched_[i] |= with_some_[i];
}

const BulkMatcher::Bits& BulkMatcher::Match(const Filter& filter) {
  MatchTerms(filter, own_labels_, matched_);
  if (all_labels_.empty()) return matched_;
  MatchTerms(filter, all_labels_, with_all_);
  for (size_t i = 0; i < all_.size(); ++i) matched_[i] |= with_all_[i];
  if (!any_subset_.empty()) AddSubsetMatches(filter);
  return matched_;
}

}  // namespace plimsoll::quota
