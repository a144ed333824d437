#include "autoscaler/scaleup/repack.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/model/prices.h"
#include "autoscaler/scaleup/bin_packer.h"
#include "autoscaler/scaleup/colocation.h"
#include "autoscaler/scaleup/expanders.h"
#include "autoscaler/scaleup/repack_search.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<CounterId> CountersReadBy(const Shape& shape) {
  std::vector<CounterId> counters = shape.repelled_by;
  counters.insert(counters.end(), shape.drawn_to.begin(), shape.drawn_to.end());
  for (const SpreadRule& rule : shape.spread) counters.push_back(rule.counter);
  return counters;
}

// By demand: whether it asks nothing of a node but room, and no rule ties it to another demand.
std::vector<bool> FindIndependentDemands(const PackingProblem& problem) {
  std::vector<bool> independent;
  std::multimap<CounterId, DemandId> readers;
  for (DemandId id = 0; id < problem.demands.size(); ++id) {
    const Shape& shape = problem.ShapeOf(id);
    independent.push_back(!problem.demands[id].ineligible && !shape.has_tokens &&
                          shape.devices == kNone && shape.also_takes.empty() &&
                          shape.drawn_to.empty());
    for (const CounterId counter : CountersReadBy(shape)) readers.emplace(counter, id);
  }
  for (DemandId id = 0; id < problem.demands.size(); ++id) {
    for (const CounterId counter : problem.ShapeOf(id).counted_by) {
      for (auto [reader, end] = readers.equal_range(counter); reader != end; ++reader) {
        if (reader->second != id) independent[id] = independent[reader->second] = false;
      }
    }
  }
  return independent;
}

// By group: whether price alone decides between its nodes and those of the others so marked.
std::vector<bool> FindPlainGroups(const PackingProblem& problem, const Purchase& purchase) {
  const std::vector<ClusterModel::Group>& groups = problem.model.groups;
  const bool by_rank = ChoosesByRankFirst(problem.model.options.scale_up);
  int64_t rank = std::numeric_limits<int64_t>::min();
  for (const Purchase::Node& node : purchase.nodes) {
    if (node.bought) rank = std::max(rank, groups[node.group].rank);
  }
  std::vector<bool> plain;
  for (GroupId id = 0; id < groups.size(); ++id) {
    const ClusterModel::Group& group = groups[id];
    plain.push_back(group.CanGrow() && !group.forecast && !group.spec->zero_or_max &&
                    group.failure_order == 0 && problem.similar[id].size() == 1 &&
                    (!by_rank || group.rank == rank));
  }
  return plain;
}

struct FilledNode {
  GroupId group;
  std::vector<std::pair<DemandId, PodId>> pods;
};

// Some new nodes as items and bins. It is the bins' supply too, and keeps that in the draft.
class Pool : private BinSupply {
 public:
  Pool(const PackingProblem& problem, const std::vector<bool>& plain,
       const std::vector<FilledNode>& nodes, Draft& draft)
      : problem_(problem), draft_(draft) {
    for (const FilledNode& node : nodes) packing_.push_back({node.group, AddItems(node)});
    MeasureItems();
    for (const FilledNode& node : nodes) problem.limits.Grow(draft, node.group, -1);
    for (const Source& source : sources_) {
      absl::c_copy_if(problem.demands[source.demand].groups, std::back_inserter(groups_),
                      [&](GroupId group) { return plain[group]; });
    }
    for (const FilledNode& node : nodes) groups_.push_back(node.group);
    absl::c_sort(groups_);
    groups_.erase(std::unique(groups_.begin(), groups_.end()), groups_.end());
    for (const GroupId group : groups_) bins_.push_back(BinOf(group));
    for (PackedBin& packed : packing_) {
      packed.bin = absl::c_lower_bound(groups_, packed.bin) - groups_.begin();
      Take(packed.bin, 1);
    }
  }

  // The draft is charged for the nodes that it returns, in place of those that it was given. So is
  // `added`, which `sizes` reads.
  std::vector<FilledNode> Repack(const BinPacker& sizes, std::vector<int32_t>& added) && {
    for (const PackedBin& packed : packing_) --added[groups_[packed.bin]];
    std::vector<FilledNode> nodes;
    for (const PackedBin& packed : SearchPackings(items_, bins_, worths_, packing_, *this)) {
      FilledNode& node = nodes.emplace_back(FilledNode{ChooseAmongEquals(packed, sizes)});
      ++added[node.group];
      for (const Lot& lot : packed.pattern) {
        Source& source = sources_[lot.item];
        for (int64_t i = 0; i < lot.count; ++i) {
          node.pods.emplace_back(source.demand, source.pods.back());
          source.pods.pop_back();
        }
      }
    }
    return nodes;
  }

 private:
  // An item's pods stay in the zones that their rules count them in, so those rules still hold.
  struct Source {
    DemandId demand;
    std::vector<DomainId> zones;
    std::vector<PodId> pods;
  };

  bool Has(size_t bin) const override { return problem_.Headroom(draft_, groups_[bin]) > 0; }
  void Take(size_t bin, int count) override { problem_.limits.Grow(draft_, groups_[bin], count); }

  bool IsByHost(CounterId counter) const {
    const Topology& topology = draft_.snapshot().topology;
    return topology.keys[topology.counters[counter].key].is_hostname;
  }

  std::vector<DomainId> ZonesOf(DemandId demand, GroupId group) const {
    const Snapshot& snapshot = draft_.snapshot();
    const Snapshot::Row& row = snapshot.templates[problem_.model.groups[group].kind].row;
    std::vector<DomainId> zones;
    for (const CounterId counter : CountersReadBy(problem_.ShapeOf(demand))) {
      if (!IsByHost(counter)) zones.push_back(row.domains[snapshot.topology.counters[counter].key]);
    }
    return zones;
  }

  std::vector<Lot> AddItems(const FilledNode& node) {
    std::vector<Lot> pattern;
    for (const auto& [demand, pod] : node.pods) {
      if (pattern.empty() || sources_[pattern.back().item].demand != demand) {
        const auto [found, is_new] =
            item_of_.try_emplace({demand, ZonesOf(demand, node.group)}, sources_.size());
        if (is_new) sources_.push_back({demand, found->first.second});
        pattern.push_back({found->second, 0});
      }
      ++pattern.back().count;
      sources_[pattern.back().item].pods.push_back(pod);
    }
    return pattern;
  }

  void MeasureItems() {
    for (const Source& source : sources_) {
      for (const Request& request : problem_.ShapeOf(source.demand).requests) {
        if (!absl::c_linear_search(columns_, request.column)) columns_.push_back(request.column);
      }
    }
    for (const Source& source : sources_) {
      Item item = {std::vector<int64_t>(columns_.size()), std::ssize(source.pods)};
      for (const Request& request : problem_.ShapeOf(source.demand).requests)
        item.size[absl::c_find(columns_, request.column) - columns_.begin()] += request.amount;
      items_.push_back(std::move(item));
      worths_.push_back(problem_.demands[source.demand].value);
    }
  }

  // A spread over hosts is held to its skew, as it is while any host has none of its pods.
  int64_t MostOn(NodeId node, GroupId group, const Source& source) const {
    if (!absl::c_binary_search(problem_.demands[source.demand].groups, group) ||
        ZonesOf(source.demand, group) != source.zones)
      return 0;
    const Shape& shape = problem_.ShapeOf(source.demand);
    if (!AffinityAllows(draft_, shape, node)) return 0;
    int64_t most = std::min(RoomFor(draft_, shape, node), std::ssize(source.pods));
    for (const SpreadRule& rule : shape.spread) {
      if (rule.counts_self && IsByHost(rule.counter)) most = std::min<int64_t>(most, rule.max_skew);
    }
    return RepelsItself(draft_.snapshot().topology, shape) ? std::min<int64_t>(most, 1) : most;
  }

  Bin BinOf(GroupId group) {
    Bin bin = {.price = problem_.model.groups[group].price};
    const Fork fork(draft_);
    const NodeId node = draft_.AddNode(problem_.model.groups[group].kind);
    for (const ColumnId column : columns_)
      bin.room.push_back(std::max<int64_t>(draft_.Free(column)[node], 0));
    for (const Source& source : sources_) bin.most.push_back(MostOn(node, group, source));
    return bin;
  }

  // The search does not see what breaks a tie in price, such as the emptiest zone.
  GroupId ChooseAmongEquals(const PackedBin& packed, const BinPacker& sizes) {
    Load load;
    for (const Lot& lot : packed.pattern)
      load.push_back({sources_[lot.item].demand, static_cast<int32_t>(lot.count)});
    Take(packed.bin, -1);
    std::vector<Option> options;
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bin == packed.bin || (bins_[bin].price == bins_[packed.bin].price &&
                                Holds(bins_[bin], items_, packed.pattern) && Has(bin)))
        options.push_back({.group = groups_[bin], .loads = {load}, .nodes = 1, .score = 1});
    }
    std::vector<const Option*> choices;
    for (const Option& option : options) choices.push_back(&option);
    const GroupId group = ChooseOption(problem_, sizes, std::move(choices))->group;
    problem_.limits.Grow(draft_, group, 1);
    return group;
  }

  const PackingProblem& problem_;
  Draft& draft_;
  std::vector<ColumnId> columns_;  // By resource.
  std::vector<Item> items_;
  std::vector<Source> sources_;  // By item.
  std::vector<double> worths_;   // By item.
  std::map<std::pair<DemandId, std::vector<DomainId>>, uint32_t> item_of_;
  std::vector<Bin> bins_;
  std::vector<GroupId> groups_;  // By bin.
  std::vector<PackedBin> packing_;
};

// The purchase's new nodes, each with its pods in order of demand.
std::vector<FilledNode> FilledNodesOf(const PackingProblem& problem, const Purchase& purchase,
                                      const Draft& draft) {
  std::vector<DemandId> demand_of(draft.snapshot().shape_of.size());
  for (DemandId id = 0; id < problem.demands.size(); ++id) {
    for (const PodId pod : problem.demands[id].pods) demand_of[pod] = id;
  }
  std::vector<FilledNode> nodes;
  for (const Purchase::Node& node : purchase.nodes) nodes.push_back({node.group});
  for (const auto& [pod, node] : purchase.placements) {
    if (node >= draft.node_count())
      nodes[node - draft.node_count()].pods.emplace_back(demand_of[pod], pod);
  }
  for (FilledNode& node : nodes)
    absl::c_stable_sort(node.pods, [](const auto& a, const auto& b) { return a.first < b.first; });
  return nodes;
}

// The purchase with `others` in the place of those of its `nodes`.
Purchase Exchange(const ClusterModel& model, const Purchase& purchase,
                  const std::vector<size_t>& nodes, const std::vector<FilledNode>& others,
                  NodeId first) {
  Purchase changed;
  const auto add = [&](Purchase::Node node) {
    if (node.bought) changed.price += model.kinds[node.kind].price;
    changed.nodes.push_back(std::move(node));
    return first + static_cast<NodeId>(changed.nodes.size() - 1);
  };
  std::vector<NodeId> ids;
  for (size_t i = 0; i < purchase.nodes.size(); ++i)
    ids.push_back(absl::c_binary_search(nodes, i) ? kNone : add(purchase.nodes[i]));
  for (const auto& [pod, node] : purchase.placements) {
    const NodeId id = node < first ? node : ids[node - first];
    if (id != kNone) changed.placements.emplace_back(pod, id);
  }
  for (const FilledNode& node : others) {
    const NodeId id = add({node.group, model.groups[node.group].kind, /*bought=*/true});
    for (const auto& [demand, pod] : node.pods) changed.placements.emplace_back(pod, id);
  }
  return changed;
}

}  // namespace

std::vector<size_t> NodesToRepack(const PackingProblem& problem, const Purchase& purchase) {
  // Greedy choice cannot go wrong with one kind of each.
  if (problem.demands.size() == 1 && problem.demands[0].groups.size() == 1) return {};
  const std::vector<bool> independent = FindIndependentDemands(problem);
  const std::vector<bool> plain = FindPlainGroups(problem, purchase);
  std::vector<size_t> nodes;
  for (size_t i = 0; i < purchase.nodes.size(); ++i) {
    const Purchase::Node& node = purchase.nodes[i];
    if (node.bought && plain[node.group] && !node.demands.empty() &&
        absl::c_all_of(node.demands, [&](DemandId id) { return independent[id]; }))
      nodes.push_back(i);
  }
  return nodes;
}

std::optional<Purchase> Repack(const PackingProblem& problem, const Purchase& purchase,
                               const std::vector<size_t>& nodes, Draft& draft) {
  const Fork fork(draft);
  std::vector<int32_t> added(problem.model.groups.size());
  for (const Purchase::Node& node : purchase.nodes) {
    ++added[node.group];
    if (node.bought) problem.limits.Grow(draft, node.group, 1, node.kind);
  }
  const std::vector<bool> plain = FindPlainGroups(problem, purchase);
  std::vector<FilledNode> filled = FilledNodesOf(problem, purchase, draft);
  // A search of all pools together would let a loss in one hide a gain in another.
  std::map<uint32_t, std::vector<FilledNode>> pools;
  for (const size_t node : nodes)
    pools[problem.demands[purchase.nodes[node].demands[0]].pool].push_back(std::move(filled[node]));

  const Strategy strategy = {.tier_of = std::vector<uint32_t>(problem.demands.size())};
  const std::vector<std::vector<PodId>> none_waiting;
  const BinPacker sizes(problem, strategy, none_waiting, added, draft);
  std::vector<FilledNode> repacked;
  for (const auto& [id, pool] : pools) {
    absl::c_move(Pool(problem, plain, pool, draft).Repack(sizes, added),
                 std::back_inserter(repacked));
  }
  Purchase changed = Exchange(problem.model, purchase, nodes, repacked, draft.node_count());
  if (changed.price >= purchase.price * (1 - kScoreTolerance)) return std::nullopt;
  return changed;
}

}  // namespace plimsoll::autoscaler
