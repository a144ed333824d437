#include "quota/filter.h"

#include <algorithm>
#include <tuple>

namespace plimsoll::quota {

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

bool Selects(const Filter& filter, absl::Span<const Label> labels) {
  return std::all_of(filter.begin(), filter.end(), [labels](const Term& term) {
    for (const Label& label : labels) {
      if (label.key == term.key) return term.Accepts(label.value);
    }
    return term.AcceptsAbsence();
  });
}

}  // namespace plimsoll::quota
