#include "autoscaler/scaledown/dependents.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace plimsoll::autoscaler {
namespace {

void Append(std::vector<ShapeId>& shapes, const std::vector<ShapeId>& more) {
  shapes.insert(shapes.end(), more.begin(), more.end());
}

}  // namespace

Dependents::Dependents(const Snapshot& snapshot)
    : snapshot_(snapshot),
      readers_(snapshot.topology.counters.size()),
      repelled_(snapshot.topology.counters.size()) {
  for (ShapeId id = 0; id < snapshot.shapes.size(); ++id) {
    const Shape& shape = snapshot.shapes[id];
    for (const SpreadRule& rule : shape.spread) {
      if (readers_[rule.counter].empty()) spread_counters_.push_back(rule.counter);
      readers_[rule.counter].push_back(id);
      if (rule.min_domains > 1) with_min_domains_.push_back(id);
    }
    for (const CounterId counter : shape.drawn_to) readers_[counter].push_back(id);
    for (const CounterId counter : shape.repelled_by) repelled_[counter].push_back(id);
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
  for (const CounterId id : spread_counters_) {
    const Topology::Counter& counter = snapshot_.topology.counters[id];
    const DomainId domain = draft.DomainOf(counter.key, added);
    const DomainCounts& counts = draft.Counts(id);
    const auto empty_domains =
        static_cast<size_t>(draft.DomainsIn(counter.scope) - counts.occupied());
    if (domain != kNone && counts.Get(domain) == 0 && empty_domains <= added_count)
      Append(shapes, readers_[id]);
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

}  // namespace plimsoll::autoscaler
