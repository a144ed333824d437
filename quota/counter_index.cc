#include "quota/counter_index.h"

#include <algorithm>

namespace plimsoll::quota {
namespace {

// Classes outlive their nodes, so all are forgotten when they come to take about this much.
constexpr size_t kMaxClassBytes = size_t{32} << 20;
constexpr size_t kBytesPerClass = 1024;  // Its tables, and the strings that it keeps alive.

}  // namespace

absl::InlinedVector<CounterId, 4> CounterIndex::Ensure(Filter&& filter,
                                                       absl::Span<const Symbol> resources) {
  absl::InlinedVector<CounterId, 4> ids;
  if (resources.empty()) return ids;

  const auto [entry, is_new] = scopes_.try_emplace(std::move(filter));
  Scope& scope = entry->second;
  if (is_new) {
    scope.filter = &entry->first;
    Register(scope);
  }
  for (const Symbol& resource : resources) {
    const auto found =
        std::find_if(scope.counters.begin(), scope.counters.end(),
                     [&](const Counter& counter) { return counter.resource == resource; });
    if (found != scope.counters.end()) {
      ids.push_back(found->id);
      continue;
    }
    ids.push_back(scope_of_.Add(&scope));
    scope.counters.push_back({resource, ids.back()});
    if (!scope.uncounted_at) {
      scope.uncounted_at = uncounted_.size();
      uncounted_.push_back(&scope);
    }
    ForgetClasses();
  }
  return ids;
}

void CounterIndex::Remove(CounterId counter) {
  Scope& scope = *scope_of_[counter];
  scope_of_.Free(counter);
  scope.counters.erase(
      std::find_if(scope.counters.begin(), scope.counters.end(),
                   [counter](const Counter& other) { return other.id == counter; }));
  ForgetClasses();
  if (!scope.counters.empty()) return;
  Unregister(scope);
  if (const std::optional<uint32_t> place = scope.uncounted_at) {
    uncounted_[*place] = uncounted_.back();
    uncounted_[*place]->uncounted_at = place;
    uncounted_.pop_back();
  }
  scopes_.erase(scopes_.find(*scope.filter));
}

void CounterIndex::VisitUncounted(
    absl::FunctionRef<void(const Filter&, const CounterList&)> visit) {
  for (Scope* scope : uncounted_) {
    visit(*scope->filter, scope->counters);
    scope->uncounted_at.reset();
  }
  uncounted_.clear();
}

std::vector<Symbol> CounterIndex::Keys() const {
  std::vector<Symbol> keys;
  keys.reserve(key_mentions_.size());
  for (const auto& [key, mentions] : key_mentions_) keys.push_back(key);
  return keys;
}

void CounterIndex::Register(Scope& scope) {
  absl::InlinedVector<ByAnchor::AnyOf, 4> needed;
  for (const Term& term : *scope.filter) {
    if (++key_mentions_[term.key] == 1) ++keys_added_;
    if (term.AcceptsAbsence()) continue;
    ByAnchor::AnyOf& anchors = needed.emplace_back();
    if (term.op == Term::Operator::kIn) {
      for (const Symbol& value : term.values) anchors.emplace_back(term.key.id(), value.id());
    } else {
      anchors.emplace_back(term.key.id(), nullptr);
    }
  }
  scope.anchors = by_anchor_.Add(&scope, needed, Anchor());
}

void CounterIndex::Unregister(Scope& scope) {
  by_anchor_.Remove(&scope, scope.anchors);
  for (const Term& term : *scope.filter) {
    if (--key_mentions_[term.key] == 0) key_mentions_.erase(term.key);
  }
}

LabelSet CounterIndex::ClassOf(const LabelSet& labels) const {
  LabelSet mentioned{.any_subset = labels.any_subset};
  mentioned.all.reserve(std::min(labels.all.size(), key_mentions_.size()));
  for (size_t i = 0; i < labels.all.size(); ++i) {
    if (!key_mentions_.contains(labels.all[i].key)) continue;
    mentioned.all.push_back(labels.all[i]);
    if (i < labels.own_count) ++mentioned.own_count;
  }
  return mentioned;
}

CounterIndex::ByResource CounterIndex::Search(const LabelSet& labels) const {
  ByResource selecting;
  // A node has one value for a key, so no scope is reached twice.
  const auto try_scopes_at = [&](Anchor anchor) {
    for (const Scope* scope : by_anchor_.At(anchor)) {
      if (Selects(*scope->filter, labels)) {
        for (const Counter& counter : scope->counters)
          selecting[counter.resource].push_back(counter.id);
      }
    }
  };
  try_scopes_at(Anchor());
  for (const Label& label : labels.all) {
    try_scopes_at({label.key.id(), nullptr});
    if (label.value != Symbol()) try_scopes_at({label.key.id(), label.value.id()});
  }
  return selecting;
}

const CounterIndex::ByResource& CounterIndex::Selecting(const LabelSet& labels) {
  LabelSet node_class = ClassOf(labels);
  if (const auto found = classes_.find(node_class); found != classes_.end()) return found->second;

  if (class_bytes_ > kMaxClassBytes) ForgetClasses();
  ByResource selecting = Search(node_class);
  class_bytes_ += kBytesPerClass;
  for (const auto& [resource, ids] : selecting) class_bytes_ += ids.capacity() * sizeof(CounterId);
  return classes_.emplace(std::move(node_class), std::move(selecting)).first->second;
}

void CounterIndex::ForgetClasses() {
  classes_.clear();
  class_bytes_ = 0;
}

}  // namespace plimsoll::quota
