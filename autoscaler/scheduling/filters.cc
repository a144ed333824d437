#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

DomainId DomainOf(const Draft& draft, CounterId counter, NodeId node) {
  return draft.DomainOf(draft.snapshot().topology.counters[counter].key, node);
}

bool SharedVolumesFit(const Draft& draft, const Shape& shape, NodeId node) {
  for (const SharedVolume& volume : shape.shared_volumes) {
    if (draft.Holders(volume.token, node) > 0) continue;
    int64_t needed = 0;
    for (const SharedVolume& other : shape.shared_volumes) {
      if (other.column == volume.column && draft.Holders(other.token, node) == 0) ++needed;
    }
    for (const Request& own : shape.requests)
      needed += own.column == volume.column ? own.amount : 0;
    if (needed > draft.Free(volume.column)[node]) return false;
  }
  return true;
}

bool AllSpreadAllows(const Draft& draft, const Shape& shape, NodeId node) {
  return std::all_of(shape.spread.begin(), shape.spread.end(),
                     [&](const SpreadRule& rule) { return SpreadAllows(draft, rule, node); });
}

}  // namespace

Filter PortOrVolumeConflict(const Draft& draft, const Shape& shape, NodeId node) {
  if (!shape.has_tokens) return Filter::kPasses;
  for (const TokenId port : shape.ports_needed_free) {
    if (draft.Holders(port, node) > 0) return Filter::kNodePorts;
  }
  for (const TokenId claim : shape.single_pod_claims) {
    if (draft.Holders(claim, kNone) > 0) return Filter::kVolumeRestrictions;
  }
  if (!SharedVolumesFit(draft, shape, node)) return Filter::kNodeVolumeLimits;
  for (const TokenId claim : shape.single_node_claims) {
    if (draft.Holders(claim, kNone) > 0 && draft.Holders(claim, node) == 0) {
      return Filter::kVolumeBinding;
    }
  }
  return Filter::kPasses;
}

Lanes WithResources(const Draft& draft, const Shape& shape, NodeId first) {
  const size_t count = std::min<size_t>(kLanes, draft.node_count() - first);
  Lanes lanes = ~Lanes{0};
  for (const Request& request : shape.requests) {
    lanes &= AtLeast(&draft.Free(request.column)[first], count, request.amount);
    if (lanes == 0) break;
  }
  return lanes;
}

int64_t MostPerDomain(const Draft& draft, const SpreadRule& rule) {
  const DomainCounts& counts = draft.Counts(rule.counter);
  const int32_t domains = draft.DomainsIn(draft.snapshot().topology.counters[rule.counter].scope);
  const bool has_floor = domains >= std::max(rule.min_domains, 1) && counts.occupied() == domains;
  const int64_t least = has_floor ? counts.LowestOccupied() : 0;
  return least + rule.max_skew - (rule.counts_self ? 1 : 0);
}

bool SpreadAllows(const Draft& draft, const SpreadRule& rule, NodeId node) {
  const DomainId domain = DomainOf(draft, rule.counter, node);
  return domain != kNone && draft.Counts(rule.counter).Get(domain) <= MostPerDomain(draft, rule);
}

bool AffinityAllows(const Draft& draft, const Shape& shape, NodeId node) {
  for (const CounterId counter : shape.repelled_by) {
    const DomainId domain = DomainOf(draft, counter, node);
    if (domain != kNone && draft.Counts(counter).Get(domain) > 0) return false;
  }
  bool has_company = true;
  bool is_first = shape.draws_itself;
  for (const CounterId counter : shape.drawn_to) {
    const DomainId domain = DomainOf(draft, counter, node);
    if (domain == kNone) return false;
    has_company = has_company && draft.Counts(counter).Get(domain) > 0;
    is_first = is_first && draft.Counts(counter).total() == 0;
  }
  return has_company || is_first;
}

bool OtherPodsAllow(const Draft& draft, const Shape& shape, NodeId node) {
  return AllSpreadAllows(draft, shape, node) && AffinityAllows(draft, shape, node) &&
         PortOrVolumeConflict(draft, shape, node) == Filter::kPasses;
}

Filter FirstFailingFilter(const Draft& draft, const Shape& shape, NodeId node) {
  if (shape.refused_everywhere != Filter::kPasses) return shape.refused_everywhere;
  const Snapshot& snapshot = draft.snapshot();
  Filter first = PortOrVolumeConflict(draft, shape, node);
  const auto check = [&](bool passes, Filter filter) {
    if (!passes && (first == Filter::kPasses || filter < first)) first = filter;
  };
  const auto has_node = [&](ClassSetId set) {
    return snapshot.class_sets[set].Has(draft.ClassOf(node));
  };
  check(has_node(shape.cordon_allows), Filter::kNodeUnschedulable);
  check(has_node(shape.taints_allow), Filter::kTaintToleration);
  check(has_node(shape.affinity_allows), Filter::kNodeAffinity);
  for (const Request& request : shape.requests) {
    if (snapshot.IsServedByDra(request.column, draft.RowOf(node))) {
      check(request.amount <= draft.Free(request.column)[node], Filter::kDynamicResources);
      continue;
    }
    check(request.amount <= draft.Free(request.column)[node],
          snapshot.columns[request.column].is_volume_limit ? Filter::kNodeVolumeLimits
                                                           : Filter::kNodeResourcesFit);
  }
  check(has_node(shape.binding_allows), Filter::kVolumeBinding);
  check(has_node(shape.zones_allow), Filter::kVolumeZone);
  check(AllSpreadAllows(draft, shape, node), Filter::kPodTopologySpread);
  check(AffinityAllows(draft, shape, node), Filter::kInterPodAffinity);
  if (first == Filter::kPasses) check(HasDevices(draft, shape, node), Filter::kDynamicResources);
  check(has_node(shape.features_allow), Filter::kNodeDeclaredFeatures);
  return first;
}

}  // namespace plimsoll::autoscaler
