#include "autoscaler/scaledown/dependents.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/reorder.h"

namespace plimsoll::autoscaler {
namespace {

void Append(std::vector<ShapeId>& shapes, const std::vector<ShapeId>& more) {
  shapes.insert(shapes.end(), more.begin(), more.end());
}

}  // namespace

Dependents::Dependents(const Snapshot& snapshot)
    : snapshot_(snapshot),
      readers_(snapshot.topology.counters.size()),
      repelled_(snapshot.topology.counters.size()),
      spread_counters_(snapshot.topology.scopes.size()) {
  for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
    const Shape& shape = snapshot.shapes[id];
    for (const SpreadRule& rule : shape.spread) {
      if (readers_[rule.counter].empty())
        spread_counters_[snapshot.topology.counters[rule.counter].scope].push_back(rule.counter);
      readers_[rule.counter].push_back(id);
      if (rule.min_domains > 1) with_min_domains_.push_back(id);
    }
    for (const CounterId counter : shape.drawn_to) readers_[counter].push_back(id);
    for (const CounterId counter : shape.repelled_by) repelled_[counter].push_back(id);
  }
  FindSelfContained();
}

void Dependents::FindSelfContained() {
  std::vector<bool> counts_others(readers_.size());
  for (ShapeId id = 0; id < snapshot_.shapes.size(); ++id) {
    for (const CounterId counter : snapshot_.shapes[id].counted_by) {
      if (!absl::c_binary_search(readers_[counter], id)) counts_others[counter] = true;
    }
  }
  self_contained_.assign(snapshot_.shapes.size(), true);
  for (CounterId counter = 0; counter < readers_.size(); ++counter) {
    for (const ShapeId id : readers_[counter]) {
      if (counts_others[counter] ||
          !absl::c_linear_search(snapshot_.shapes[id].counted_by, counter))
        self_contained_[id] = false;
    }
  }
}

// A new node's DaemonSet pods count, and as an empty domain it lowers a minimum that was above
// zero.
void Dependents::AddUnsettled(const Draft& draft, NodeId added, size_t added_count,
                              std::vector<ShapeId>& shapes) const {
  for (const ShapeId daemon : snapshot_.templates[draft.TemplateOf(added)].daemons) {
    for (const CounterId counter : snapshot_.shapes[daemon].counted_by) {
      Append(shapes, readers_[counter]);
      Append(shapes, repelled_[counter]);
    }
  }
  for (ScopeId id = 0; id < spread_counters_.size(); ++id) {
    const Topology::Scope& scope = snapshot_.topology.scopes[id];
    const DomainId domain = draft.DomainOf(scope.key, added);
    if (domain == kNone || !snapshot_.class_sets[scope.classes].Has(draft.ClassOf(added))) continue;
    const int32_t domains = draft.DomainsIn(id);
    for (const CounterId counter : spread_counters_[id]) {
      const DomainCounts& counts = draft.Counts(counter);
      if (static_cast<size_t>(domains - counts.occupied()) <= added_count &&
          counts.Get(domain) == 0)
        Append(shapes, readers_[counter]);
    }
  }
}

std::vector<PodId> Dependents::Find(const Draft& draft, const std::vector<NodeId>& removed,
                                    const std::vector<PodId>& unplaced,
                                    const std::vector<NodeId>& added) const {
  std::vector<ShapeId> suspects = with_min_domains_;
  absl::flat_hash_set<CounterId> lowered;
  const auto lower = [&](const Shape& shape) {
    for (const CounterId counter : shape.counted_by) {
      if (!readers_[counter].empty() && lowered.insert(counter).second)
        Append(suspects, readers_[counter]);
    }
  };
  for (const NodeId node : removed) {
    for (const PodId pod : snapshot_.Residents(node)) lower(snapshot_.ShapeOf(pod));
  }
  for (const PodId pod : unplaced) lower(snapshot_.ShapeOf(pod));
  for (const NodeId node : added) AddUnsettled(draft, node, added.size(), suspects);

  // Checking a pod again moves it to the end of the order, which others may have relied on.
  std::vector<PodId> pods;
  absl::flat_hash_set<ShapeId> seen;
  while (!suspects.empty()) {
    const ShapeId shape = suspects.back();
    suspects.pop_back();
    if (!seen.insert(shape).second) continue;
    const size_t before = pods.size();
    const absl::Span<const PodId> alike = snapshot_.PodsOf(shape);
    std::copy_if(alike.begin(), alike.end(), std::back_inserter(pods),
                 [&](PodId pod) { return draft.PlaceOf(pod) != kNone; });
    if (pods.size() > before) lower(snapshot_.shapes[shape]);
  }
  return pods;
}

// If the pods' rules count no other placed pod, then the counts at each one's turn follow from
// theirs alone. Most are still allowed at that turn, and keep it.
std::vector<PodId> Dependents::Recheck(Draft& draft, std::vector<PodId> pods) const {
  if (!absl::c_all_of(pods, [&](PodId pod) { return self_contained_[snapshot_.shape_of[pod]]; }))
    return Reorder(draft, std::move(pods));
  std::vector<uint64_t> turns;
  turns.reserve(pods.size());
  for (const PodId pod : pods) turns.push_back(uint64_t{draft.TurnOf(pod)} << 32 | pod);
  std::sort(turns.begin(), turns.end());
  for (size_t i = 0; i < pods.size(); ++i) pods[i] = static_cast<PodId>(turns[i]);
  return Reorder(draft, draft.Recount(pods, [&](PodId pod) {
    const Shape& shape = snapshot_.ShapeOf(pod);
    const NodeId node = draft.PlaceOf(pod);
    const auto allows = [&](const SpreadRule& rule) { return SpreadAllows(draft, rule, node); };
    return absl::c_all_of(shape.spread, allows) && AffinityAllows(draft, shape, node);
  }));
}

}  // namespace plimsoll::autoscaler
