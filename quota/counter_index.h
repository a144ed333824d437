// A counter is one resource under one selector. All quotas that limit that pair share it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "kube/selector_index.h"
#include "quota/filter.h"
#include "quota/node_charge.h"
#include "quota/slots.h"

namespace plimsoll::quota {

using CounterId = uint32_t;

// Numbers the counters, and finds those whose selectors match a node.
class CounterIndex {
 public:
  struct Counter {
    Symbol resource;
    CounterId id;
  };
  using CounterList = absl::InlinedVector<Counter, 3>;
  using ByResource = SymbolMap<std::vector<CounterId>>;

  // The counter of each resource under the selector, made if it is new.
  absl::InlinedVector<CounterId, 4> Ensure(Filter&& filter, absl::Span<const Symbol> resources);
  void Remove(CounterId counter);

  // Valid until the next call of any method.
  const ByResource& Selecting(const LabelSet& labels);

  // Visits, once, each selector that has gained a counter since the last visit.
  void VisitUncounted(absl::FunctionRef<void(const Filter&, const CounterList&)> visit);
  bool AnyUncounted() const { return !uncounted_.empty(); }
  bool AllUncounted() const { return uncounted_.size() == scopes_.size(); }

  const Filter& FilterOf(CounterId counter) const { return *scope_of_[counter]->filter; }
  // The label keys that selectors read, and a number that rises when they gain one.
  std::vector<Symbol> Keys() const;
  uint64_t keys_added() const { return keys_added_; }

  // Above every counter's number.
  uint32_t size() const { return scope_of_.size(); }

 private:
  // A label that a selector cannot match without: a key and value, a key alone, or neither.
  using Anchor = std::pair<Symbol::Id, Symbol::Id>;

  struct Scope;
  using ByAnchor = kube::EntriesByLabel<Anchor, const Scope*>;

  // One distinct selector.
  struct Scope {
    const Filter* filter = nullptr;
    ByAnchor::AnyOf anchors;
    CounterList counters;
    std::optional<uint32_t> uncounted_at;  // Its place in `uncounted_`.
  };

  void Register(Scope& scope);
  void Unregister(Scope& scope);

  LabelSet ClassOf(const LabelSet& labels) const;
  ByResource Search(const LabelSet& labels) const;
  void ForgetClasses();

  absl::node_hash_map<Filter, Scope, FilterHash> scopes_;
  Slots<Scope*> scope_of_;
  std::vector<Scope*> uncounted_;
  ByAnchor by_anchor_;
  SymbolMap<size_t> key_mentions_;
  uint64_t keys_added_ = 0;

  // Nodes alike in the labels that selectors mention are one class, and share one search.
  absl::flat_hash_map<LabelSet, ByResource> classes_;
  size_t class_bytes_ = 0;
};

}  // namespace plimsoll::quota
