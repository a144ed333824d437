// A label selector over symbols, in a form in which selectors that differ only in order are equal.
#pragma once

#include <cstddef>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "plimsoll/kube/selector.h"
#include "quota/node_charge.h"
#include "quota/symbol.h"

namespace plimsoll::quota {

struct Term {
  using Operator = kube::Requirement::Operator;

  Symbol key;
  Operator op = Operator::kIn;
  absl::InlinedVector<Symbol, 4> values;  // Sorted and distinct.

  // The verdict on a node that has the key, with this value.
  bool Accepts(const Symbol& value) const;
  // The verdict on a node that lacks the key.
  bool AcceptsAbsence() const { return op == Operator::kNotIn || op == Operator::kDoesNotExist; }

  bool operator==(const Term&) const = default;
};

using Filter = absl::InlinedVector<Term, 2>;

struct FilterHash {
  size_t operator()(const Filter& filter) const;
};

Filter MakeFilter(absl::Span<const kube::Requirement* const> requirements, SymbolTable& symbols);

// Moves past the terms on the first key, and returns them.
absl::Span<const Term> TakeTermsOnOneKey(absl::Span<const Term>& terms);

bool Selects(const Filter& filter, const LabelSet& labels);

}  // namespace plimsoll::quota
