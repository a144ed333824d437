#include "quota/filter.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace plimsoll::quota {
namespace {

bool AllAccept(absl::Span<const Term> terms, absl::Span<const Label> labels) {
  return std::all_of(terms.begin(), terms.end(), [labels](const Term& term) {
    for (const Label& label : labels) {
      if (label.key == term.key) return term.Accepts(label.value);
    }
    return term.AcceptsAbsence();
  });
}

}  // namespace

bool Term::Accepts(const Symbol& value) const {
  switch (op) {
    case Operator::kIn:
      return std::binary_search(values.begin(), values.end(), value);
    case Operator::kNotIn:
      return !std::binary_search(values.begin(), values.end(), value);
    case Operator::kExists:
      return true;
    case Operator::kDoesNotExist:
      return false;
    case Operator::kGt:
    case Operator::kLt:
      break;
  }
  // Only an embedding program can write these two, so they need no fast path.
  return value != Symbol() &&
         kube::Matches(kube::Requirement{key.text(), op, {values.front().text()}},
                       {{key.text(), value.text()}});
}

size_t FilterHash::operator()(const Filter& filter) const {
  size_t hash = 0;
  for (const Term& term : filter) {
    hash = (hash + static_cast<size_t>(term.op)) * kGoldenRatio + term.key.Hash();
    for (const Symbol& value : term.values) hash = hash * kGoldenRatio + value.Hash();
  }
  return hash;
}

Filter MakeFilter(absl::Span<const kube::Requirement* const> requirements, SymbolTable& symbols) {
  Filter filter;
  for (const kube::Requirement* requirement : requirements) {
    Term& term = filter.emplace_back();
    term.key = symbols.Intern(requirement->key);
    term.op = requirement->op;
    for (const std::string& value : requirement->values) {
      term.values.push_back(symbols.Intern(value));
    }
    if (term.values.size() < 2) continue;
    std::sort(term.values.begin(), term.values.end());
    term.values.erase(std::unique(term.values.begin(), term.values.end()), term.values.end());
  }
  std::sort(filter.begin(), filter.end(), [](const Term& a, const Term& b) {
    return std::tie(a.key, a.op, a.values) < std::tie(b.key, b.op, b.values);
  });
  return filter;
}

absl::Span<const Term> TakeTermsOnOneKey(absl::Span<const Term>& terms) {
  size_t count = 1;
  while (count < terms.size() && terms[count].key == terms.front().key) ++count;
  return std::exchange(terms, terms.subspan(count)).first(count);
}

bool Selects(const Filter& filter, const LabelSet& labels) {
  if (AllAccept(filter, labels.own())) return true;
  if (!labels.awaits_labels()) return false;
  if (!labels.any_subset) return AllAccept(filter, labels.all);
  // A term reads one key, so each label can be there or not as suits the terms on its key.
  for (absl::Span<const Term> rest = filter; !rest.empty();) {
    const absl::Span<const Term> terms = TakeTermsOnOneKey(rest);
    if (!AllAccept(terms, labels.own()) && !AllAccept(terms, labels.all)) return false;
  }
  return true;
}

}  // namespace plimsoll::quota
