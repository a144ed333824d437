#include "quota/meters.h"

#include <algorithm>

namespace plimsoll::quota {
namespace {

// Classes outlive their nodes, so all are forgotten when they come to take about this much.
constexpr size_t kMaxClassBytes = size_t{32} << 20;
constexpr size_t kBytesPerClass = 1024;  // Its tables, and the strings that it keeps alive.

}  // namespace

absl::InlinedVector<MeterId, 4> Meters::Ensure(Filter filter, absl::Span<const Symbol> resources) {
  absl::InlinedVector<MeterId, 4> ids;
  if (resources.empty()) return ids;

  const auto [entry, is_new] = scopes_.try_emplace(std::move(filter));
  Scope& scope = entry->second;
  if (is_new) {
    scope.filter = &entry->first;
    Register(scope);
  }
  for (const Symbol& resource : resources) {
    const auto found = std::find_if(scope.meters.begin(), scope.meters.end(),
                                    [&](const Meter& meter) { return meter.resource == resource; });
    if (found != scope.meters.end()) {
      ids.push_back(found->id);
      continue;
    }
    ids.push_back(scope_of_.Add(&scope));
    scope.meters.push_back({resource, ids.back()});
    uncounted_.insert(&scope);
    ForgetClasses();
  }
  return ids;
}

void Meters::Remove(MeterId meter) {
  Scope& scope = *scope_of_[meter];
  scope_of_.Free(meter);
  scope.meters.erase(std::find_if(scope.meters.begin(), scope.meters.end(),
                                  [meter](const Meter& other) { return other.id == meter; }));
  ForgetClasses();
  if (!scope.meters.empty()) return;
  Unregister(scope);
  uncounted_.erase(&scope);
  scopes_.erase(scopes_.find(*scope.filter));
}

void Meters::VisitUncounted(absl::FunctionRef<void(const Filter&, const MeterList&)> visit) {
  for (const Scope* scope : uncounted_) visit(*scope->filter, scope->meters);
  uncounted_.clear();
}

absl::InlinedVector<Meters::Anchor, 4> Meters::AnchorsOf(const Term* term) {
  if (term == nullptr) return {Anchor()};
  if (term->op != Term::Operator::kIn) return {Anchor(term->key.id(), nullptr)};
  absl::InlinedVector<Anchor, 4> anchors;
  for (const Symbol& value : term->values) anchors.emplace_back(term->key.id(), value.id());
  return anchors;
}

// The least crowded anchor is likely the rarest label: in "pool=main,rack=7", the rack.
const Term* Meters::ChooseAnchorTerm(const Filter& filter) const {
  const Term* best = nullptr;
  size_t least_crowd = 0;
  for (const Term& term : filter) {
    if (term.AcceptsAbsence()) continue;
    if (filter.size() == 1) return &term;
    size_t crowd = 0;
    for (const Anchor& anchor : AnchorsOf(&term)) {
      const auto found = by_anchor_.find(anchor);
      if (found != by_anchor_.end()) crowd += found->second.size();
    }
    if (best == nullptr || crowd < least_crowd) {
      best = &term;
      least_crowd = crowd;
    }
  }
  return best;
}

void Meters::Register(Scope& scope) {
  scope.anchor_term = ChooseAnchorTerm(*scope.filter);
  for (const Anchor& anchor : AnchorsOf(scope.anchor_term)) by_anchor_[anchor].push_back(&scope);
  for (const Term& term : *scope.filter) ++key_mentions_[term.key.id()];
}

void Meters::Unregister(Scope& scope) {
  for (const Anchor& anchor : AnchorsOf(scope.anchor_term)) {
    std::vector<const Scope*>& scopes = by_anchor_[anchor];
    std::erase(scopes, &scope);
    if (scopes.empty()) by_anchor_.erase(anchor);
  }
  for (const Term& term : *scope.filter) {
    if (--key_mentions_[term.key.id()] == 0) key_mentions_.erase(term.key.id());
  }
}

LabelSet Meters::ClassOf(const LabelSet& labels) const {
  LabelSet mentioned{.any_subset = labels.any_subset};
  mentioned.all.reserve(std::min(labels.all.size(), key_mentions_.size()));
  for (size_t i = 0; i < labels.all.size(); ++i) {
    if (!key_mentions_.contains(labels.all[i].key.id())) continue;
    mentioned.all.push_back(labels.all[i]);
    if (i < labels.own_count) ++mentioned.own_count;
  }
  return mentioned;
}

Meters::ByResource Meters::Search(const LabelSet& labels) const {
  ByResource selecting;
  // A node has one value for a key, so no scope is reached twice.
  const auto try_scopes_at = [&](Anchor anchor) {
    const auto found = by_anchor_.find(anchor);
    if (found == by_anchor_.end()) return;
    for (const Scope* scope : found->second) {
      if (Selects(*scope->filter, labels)) {
        for (const Meter& meter : scope->meters) selecting[meter.resource].push_back(meter.id);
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

const Meters::ByResource& Meters::Selecting(const LabelSet& labels) {
  LabelSet node_class = ClassOf(labels);
  if (const auto found = classes_.find(node_class); found != classes_.end()) return found->second;

  if (class_bytes_ > kMaxClassBytes) ForgetClasses();
  ByResource selecting = Search(node_class);
  class_bytes_ += kBytesPerClass;
  for (const auto& [resource, ids] : selecting) class_bytes_ += ids.capacity() * sizeof(MeterId);
  return classes_.emplace(std::move(node_class), std::move(selecting)).first->second;
}

void Meters::ForgetClasses() {
  classes_.clear();
  class_bytes_ = 0;
}

}  // namespace plimsoll::quota
