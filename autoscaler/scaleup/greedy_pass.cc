#include "autoscaler/scaleup/greedy_pass.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scaleup/bin_packer.h"
#include "autoscaler/scaleup/open_nodes.h"
#include "autoscaler/scaleup/option_selector.h"
#include "autoscaler/scheduling/reorder.h"

namespace plimsoll::autoscaler {
namespace {

// A new node is a new spread domain, which can undo earlier placements and call for another node.
// That settles in a round or two, but need not.
constexpr int kMostBuyingRounds = 6;

enum class Source : uint8_t { kComing, kPreferred, kBought };

using OrderKey = std::tuple<uint32_t, uint32_t, int64_t, DemandId>;

class GreedyPass {
 public:
  GreedyPass(const PackingProblem& problem, const Strategy& strategy,
             const std::vector<int32_t>& coming, Draft& draft)
      : problem_(problem),
        model_(problem.model),
        strategy_(strategy),
        draft_(draft),
        first_new_(draft.node_count()),
        coming_(coming),
        preferred_(strategy.preferred),
        added_(coming.size()),
        waiting_(problem.demands.size()),
        open_nodes_(problem, strategy.best_fit, waiting_, draft),
        packer_(problem, strategy, waiting_, added_, draft) {
    preferred_.resize(coming.size());
    std::vector<OrderKey> keys;
    for (DemandId id = 0; id < waiting_.size(); ++id) {
      waiting_[id].assign(problem.demands[id].pods.rbegin(), problem.demands[id].pods.rend());
      tiers_ = std::max(tiers_, strategy.tier_of[id] + 1);
      keys.push_back(FillOrder(id));
    }
    std::sort(keys.begin(), keys.end());
    for (const OrderKey& key : keys) order_.push_back(std::get<3>(key));
  }

  Purchase Run() && {
    const std::vector<TemplateId> expected = ExpectedTemplates();
    for (const TemplateId kind : expected) draft_.Foresee(kind, 1);
    open_nodes_.Fill(order_);
    Grow(Source::kComing);
    for (GroupId group = 0; group < coming_.size(); ++group) AddComingNodes(group);
    first_bought_ = draft_.node_count();
    open_nodes_.Fill(order_);
    Grow(Source::kPreferred);
    for (const TemplateId kind : expected) draft_.Foresee(kind, -1);
    return Buy();
  }

  Purchase Resume(const Purchase& start) && {
    first_bought_ = first_new_;
    for (const Purchase::Node& node : start.nodes) {
      const bool is_coming = Spare(node.group) > 0;
      if (!is_coming) problem_.limits.Grow(draft_, node.group, 1, node.kind);
      AddNode(node.group, node.kind);
      if (is_coming) first_bought_ = draft_.node_count();
    }
    for (GroupId group = 0; group < coming_.size(); ++group) {
      if (Spare(group) == 0) continue;
      AddComingNodes(group);
      first_bought_ = draft_.node_count();
    }
    for (const auto& [pod, node] : start.placements) draft_.Place(pod, node);
    steps_ += std::ssize(start.placements);
    for (std::vector<PodId>& pods : waiting_)
      std::erase_if(pods, [&](PodId pod) { return draft_.PlaceOf(pod) != kNone; });
    return Buy();
  }

 private:
  Purchase Buy() {
    for (int round = 0; round < kMostBuyingRounds; ++round) {
      open_nodes_.Fill(order_);
      Grow(Source::kBought);
      open_nodes_.Fill(order_);
      if (Settle()) break;
    }
    return Finish();
  }

  // kube-scheduler hands out existing room by priority, whatever the tiers.
  OrderKey FillOrder(DemandId id) const {
    const uint32_t tier = strategy_.tier_of[id];
    int64_t measure = 0;
    if (tier < strategy_.counted_tiers) measure = problem_.ShapeOf(id).Bulk();
    if (strategy_.best_fit) measure = static_cast<int64_t>(open_nodes_.CountWithRoom(id));
    return {problem_.demands[id].level, tier, measure, id};
  }

  std::vector<TemplateId> ExpectedTemplates() const {
    std::vector<TemplateId> kinds;
    for (GroupId group = 0; group < coming_.size(); ++group) {
      const ClusterModel::Group& spec = model_.groups[group];
      const int64_t nodes = int64_t{coming_[group]} + std::max(preferred_[group], 0);
      if (nodes == 0 || spec.picks) continue;
      if (!spec.CloudPicksVariant()) kinds.push_back(spec.kind);
      for (size_t zone = 0; zone < spec.zone_kinds.size(); ++zone) {
        if (spec.forecast->CountIn(zone, problem_.in_draft[group] + nodes) > 0)
          kinds.push_back(spec.zone_kinds[zone]);
      }
    }
    return kinds;
  }

  int64_t Spare(GroupId group) const { return std::max(coming_[group] - added_[group], 0); }

  // How many nodes an option may have. One for coming nodes is as large as it was when they were
  // chosen, so that the expanders choose the same again.
  int64_t RoomIn(GroupId group, Source source) const {
    if (problem_.demands_of[group].empty()) return 0;
    if (source == Source::kComing) {
      const std::vector<GroupId>& similar = problem_.similar[group];
      const bool any =
          std::any_of(similar.begin(), similar.end(), [&](GroupId id) { return Spare(id) > 0; });
      return any ? Spare(group) + problem_.Headroom(draft_, group) : 0;
    }
    if (source == Source::kPreferred &&
        (preferred_[group] <= 0 || model_.groups[group].failure_order > 0))
      return 0;
    return problem_.Headroom(draft_, group);
  }

  bool AnyHasRoom(Source source) const {
    for (GroupId group = 0; group < coming_.size(); ++group) {
      if (RoomIn(group, source) > 0) return true;
    }
    return false;
  }

  void Grow(Source source) {
    packer_.SetBuying(source != Source::kComing);
    for (uint32_t tier = 0; tier < tiers_ && AnyHasRoom(source); ++tier) {
      std::vector<bool> withdrawn(coming_.size());
      const auto room_in = [&](GroupId group) {
        return withdrawn[group] ? 0 : RoomIn(group, source);
      };
      OptionSelector selector(problem_, packer_, waiting_, tier);
      while (true) {
        steps_ += std::ssize(coming_);
        const Option* option = selector.Best(room_in);
        if (option == nullptr) break;
        withdrawn[option->group] = !Take(*option, source);
        std::vector<DemandId> placed;
        for (const Load& load : option->loads) {
          for (const Portion& portion : load) placed.push_back(portion.demand);
        }
        open_nodes_.FillAfter(std::move(placed));
      }
    }
  }

  // Returns whether it added any node.
  bool Take(const Option& option, Source source) {
    const NodeId before = draft_.node_count();
    const bool whole = model_.groups[option.group].spec->zero_or_max && source != Source::kComing;
    if (whole) problem_.limits.Grow(draft_, option.group, option.nodes);
    // Each load of a group whose zones are assigned was made for one place in the zone rotation, so
    // they stay together.
    const bool in_turn = model_.groups[option.group].CloudPicksVariant() && option.loads.size() > 1;
    for (const Load& load : option.loads) {
      GroupId group = option.group;
      if (!whole && !in_turn) group = SmallestThatTakes(option.group, load, source);
      if (group == kNone || (in_turn && source == Source::kComing && Spare(group) == 0)) break;
      if (!whole && source != Source::kComing)
        problem_.limits.Grow(draft_, group, 1, option.picked);
      --preferred_[option.group];
      const NodeId node = AddNode(group, option.picked);
      for (const Portion& portion : load) {
        std::vector<PodId>& pods = waiting_[portion.demand];
        for (int32_t i = 0; i < portion.count; ++i, ++steps_) {
          draft_.Place(pods.back(), node);
          pods.pop_back();
        }
      }
    }
    for (int64_t i = std::ssize(option.loads); whole && i < option.nodes; ++i)
      AddNode(option.group);
    return draft_.node_count() > before;
  }

  GroupId SmallestThatTakes(GroupId chosen, const Load& load, Source source) {
    std::vector<GroupId> groups = problem_.similar[chosen];
    std::stable_sort(groups.begin(), groups.end(),
                     [&](GroupId a, GroupId b) { return packer_.SizeOf(a) < packer_.SizeOf(b); });
    for (const GroupId group : groups) {
      const int64_t room =
          source == Source::kComing ? Spare(group) : problem_.Headroom(draft_, group);
      if (room > 0 && (group == chosen || packer_.Takes(group, load))) return group;
    }
    return kNone;
  }

  NodeId AddNode(GroupId group, TemplateId picked = kNone) {
    const TemplateId kind = picked == kNone ? packer_.NextKind(group) : picked;
    ++added_[group];
    return draft_.AddNode(kind);
  }

  void AddComingNodes(GroupId group) {
    while (Spare(group) > 0) AddNode(group);
  }

  GroupId GroupOf(NodeId node) const { return model_.kinds[draft_.TemplateOf(node)].group; }

  void ReturnEmptyNodes() {
    std::vector<bool> in_use(coming_.size());
    for (NodeId node = first_new_; node < draft_.node_count(); ++node) {
      if (!draft_.Arrivals(node).empty()) in_use[GroupOf(node)] = true;
    }
    std::vector<bool> later_in_use(coming_.size());
    for (NodeId node = draft_.node_count(); node-- > first_new_;) {
      const GroupId group = GroupOf(node);
      if (!draft_.Arrivals(node).empty()) later_in_use[group] = true;
      if (draft_.IsRemoved(node) || !draft_.Arrivals(node).empty()) continue;
      if (added_[group] <= coming_[group]) continue;
      // Later nodes would be assigned other zones without it.
      if (model_.groups[group].zone_kinds.size() > 1 && later_in_use[group]) continue;
      // A coming node was not charged as the variant that was picked for it.
      if (model_.groups[group].picks && node < first_bought_) continue;
      if (model_.groups[group].spec->zero_or_max && in_use[group]) continue;
      draft_.RemoveNode(node);
      problem_.limits.Grow(draft_, group, -1, draft_.TemplateOf(node));
      --added_[group];
    }
  }

  // Holds each placement to the nodes that there now are. Returns whether all stood.
  bool Settle() {
    bool all_stood = true;
    while (true) {
      ReturnEmptyNodes();
      std::vector<PodId> pods;
      absl::flat_hash_map<PodId, DemandId> demand_of;
      for (DemandId id = 0; id < waiting_.size(); ++id) {
        if (!problem_.ShapeOf(id).HasTopology()) continue;
        for (const PodId pod : problem_.demands[id].pods) {
          if (draft_.PlaceOf(pod) == kNone) continue;
          pods.push_back(pod);
          demand_of[pod] = id;
        }
      }
      steps_ += std::ssize(pods);
      const std::vector<PodId> undone = Reorder(draft_, std::move(pods));
      if (undone.empty()) return all_stood;
      all_stood = false;
      purchase_.undid_placements = true;
      for (const PodId pod : undone) waiting_[demand_of[pod]].push_back(pod);
      packer_.StopAnticipating();
      open_nodes_.Forget();
      open_nodes_.Fill(order_);
      const int32_t nodes = LiveNewNodes();
      ReturnEmptyNodes();
      if (LiveNewNodes() == nodes) return false;
    }
  }

  int32_t LiveNewNodes() const { return std::accumulate(added_.begin(), added_.end(), 0); }

  Purchase Finish() {
    std::vector<NodeId> renumbered(draft_.node_count() - first_new_);
    std::vector<int32_t> seen(coming_.size());
    for (NodeId node = first_new_; node < draft_.node_count(); ++node) {
      if (draft_.IsRemoved(node)) continue;
      const GroupId group = GroupOf(node);
      const bool bought = seen[group]++ >= coming_[group];
      renumbered[node - first_new_] = first_new_ + static_cast<NodeId>(purchase_.nodes.size());
      purchase_.nodes.push_back({group, draft_.TemplateOf(node), bought});
      if (bought) purchase_.price += model_.kinds[draft_.TemplateOf(node)].price;
    }

    std::vector<std::tuple<uint64_t, PodId, NodeId>> in_order;
    purchase_.placed.resize(problem_.levels);
    for (DemandId id = 0; id < waiting_.size(); ++id) {
      for (const PodId pod : problem_.demands[id].pods) {
        NodeId node = draft_.PlaceOf(pod);
        if (node == kNone) continue;
        ++purchase_.placed[problem_.demands[id].level];
        if (node >= first_new_) {
          node = renumbered[node - first_new_];
          std::vector<DemandId>& demands = purchase_.nodes[node - first_new_].demands;
          if (demands.empty() || demands.back() != id) demands.push_back(id);
        }
        in_order.emplace_back(draft_.TurnOf(pod), pod, node);
      }
    }
    // A demand's pods are mostly placed one after another, which suits a merge.
    std::stable_sort(in_order.begin(), in_order.end(),
                     [](const auto& a, const auto& b) { return std::get<0>(a) < std::get<0>(b); });
    purchase_.placements.reserve(in_order.size());
    for (const auto& [sequence, pod, node] : in_order) purchase_.placements.emplace_back(pod, node);

    for (GroupId group = 0; group < coming_.size(); ++group) {
      purchase_.exhausted.push_back(problem_.Headroom(draft_, group) == 0);
    }
    purchase_.steps = steps_ + open_nodes_.steps() + packer_.steps() +
                      std::ssize(waiting_) * draft_.node_count() / 8;
    purchase_.left = std::move(waiting_);
    return std::move(purchase_);
  }

  const PackingProblem& problem_;
  const ClusterModel& model_;
  const Strategy& strategy_;
  Draft& draft_;
  const NodeId first_new_;
  NodeId first_bought_ = 0;

  // By group.
  const std::vector<int32_t>& coming_;
  std::vector<int32_t> preferred_;
  std::vector<int32_t> added_;

  std::vector<std::vector<PodId>> waiting_;  // By demand, the next to be placed last.
  std::vector<DemandId> order_;
  uint32_t tiers_ = 0;
  OpenNodes open_nodes_;
  BinPacker packer_;
  int64_t steps_ = 0;
  Purchase purchase_;
};

}  // namespace

Purchase RunGreedyPass(const PackingProblem& problem, const Strategy& strategy,
                       const std::vector<int32_t>& coming, Draft& draft) {
  const Fork fork(draft);
  return GreedyPass(problem, strategy, coming, draft).Run();
}

Purchase ResumeGreedyPass(const PackingProblem& problem, const Strategy& strategy,
                          const std::vector<int32_t>& coming, const Purchase& start, Draft& draft) {
  const Fork fork(draft);
  return GreedyPass(problem, strategy, coming, draft).Resume(start);
}

void Apply(const PackingProblem& problem, const Purchase& purchase, Draft& draft) {
  for (const Purchase::Node& node : purchase.nodes) {
    draft.AddNode(node.kind);
    if (node.bought) problem.limits.Grow(draft, node.group, 1, node.kind);
  }
  for (const auto& [pod, node] : purchase.placements) draft.Place(pod, node);
}

}  // namespace plimsoll::autoscaler
