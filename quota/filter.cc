#include "quota/filter.h"

#include <algorithm>
#include <tuple>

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

Filter MakeFilter(absl::Span<const kube::Requirement* const> requirements, SymbolTable& symbols) {
  Filter filter;
  filter.reserve(requirements.size());
  for (const kube::Requirement* requirement : requirements) {
    Term term{.key = symbols.Intern(requirement->key), .op = requirement->op};
    for (const std::string& value : requirement->values) {
      term.values.push_back(symbols.Intern(value));
    }
    std::sort(term.values.begin(), term.values.end());
    term.values.erase(std::unique(term.values.begin(), term.values.end()), term.values.end());
    filter.push_back(std::move(term));
  }
  std::sort(filter.begin(), filter.end(), [](const Term& a, const Term& b) {
    return std::tie(a.key, a.op, a.values) < std::tie(b.key, b.op, b.values);
  });
  return filter;
}

bool Selects(const Filter& filter, const LabelSet& labels) {
  if (AllAccept(filter, labels.own())) return true;
  if (!labels.awaits_labels()) return false;
  if (!labels.any_subset) return AllAccept(filter, labels.all);
  // A term reads one key, so each label can be there or not as suits the terms on its key.
  for (size_t first = 0, end = 0; first < filter.size(); first = end) {
    while (end < filter.size() && filter[end].key == filter[first].key) ++end;
    const absl::Span<const Term> terms(&filter[first], end - first);
    if (!AllAccept(terms, labels.own()) && !AllAccept(terms, labels.all)) return false;
  }
  return true;
}

}  // namespace plimsoll::quota
