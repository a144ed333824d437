#include "autoscaler/scaleup/search.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <random>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/model/prices.h"
#include "autoscaler/scaleup/expanders.h"
#include "autoscaler/scaleup/repack.h"

namespace plimsoll::autoscaler {
namespace {

// Tens of milliseconds. A small problem is searched to the end within it, and in a large one the
// last few nodes, which are what the passes improve, matter little.
constexpr int64_t kMaxSteps = 2'000'000;
// Enough to search a handful of pods to the end.
constexpr int64_t kMaxStepsBeforeRepacking = 40'000;
// A few nodes are a fraction of a percent of so many, and are worth less of a search.
constexpr int32_t kManyNodes = 500;
constexpr int64_t kMaxStepsForManyNodes = kMaxSteps / 10;
constexpr int64_t kStepsOfSmallPass = 2000;
constexpr int kMostContentionRounds = 3;
constexpr int kShuffles = 12;
constexpr double kPriceTolerance = 1e-9;
constexpr int32_t kAsManyAsFit = std::numeric_limits<int32_t>::max();

class Search {
 public:
  Search(const PackingProblem& problem, const std::vector<int32_t>& coming, Draft& draft)
      : problem_(problem),
        coming_(coming),
        draft_(draft),
        by_cost_(ChoosesByCost(problem.model.options.scale_up)),
        by_rank_(ChoosesByRankFirst(problem.model.options.scale_up)),
        best_strategy_(FirstStrategy()),
        best_(RunGreedyPass(problem, best_strategy_, coming, draft)),
        pass_steps_(best_.steps) {}

  Purchase Run() && {
    const bool any_coming = absl::c_any_of(coming_, [](int32_t nodes) { return nodes > 0; });
    if (any_coming && (best_.price > 0 || LeavesPods()) && RepeatLastPurchase())
      return std::move(best_);
    if (best_.undid_placements) RethinkSpread();
    if ((any_coming && best_.price > 0) || LeavesPods()) ShareScarceRoom();
    if (best_.price > 0 || LeavesPods()) PackTighter();
    if (best_.price > 0) BeginSetsElsewhere();
    if (by_cost_ && (best_.price > 0 || LeavesPods())) LowerPrice();
    return std::move(best_);
  }

 private:
  // No pass can find a repacking again. But if these are the pods that the coming nodes were bought
  // for, a search that knows of no coming nodes ends on just those. Returns whether it did.
  bool RepeatLastPurchase() {
    if (!by_cost_ || !problem_.may_buy) return false;
    Purchase last;
    {
      const Fork fork(draft_);
      for (GroupId group = 0; group < coming_.size(); ++group)
        problem_.limits.Grow(draft_, group, -coming_[group]);
      last = FindPurchase(problem_, std::vector<int32_t>(coming_.size()), draft_);
    }
    const std::vector<int32_t> bought = Bought(last);
    if (bought == coming_) {
      best_ = Resume(last);
      return true;
    }
    if (absl::c_equal(bought, coming_, std::less_equal<>())) Keep(best_strategy_, Resume(last));
    return false;
  }

  Purchase Resume(const Purchase& start) {
    return ResumeGreedyPass(problem_, best_strategy_, coming_, start, draft_);
  }

  // Balancing can only even out what is left once the pods with least choice have their nodes.
  Strategy FirstStrategy() const {
    const std::vector<bool> all(problem_.demands.size(), true);
    if (problem_.model.options.scale_up.balance.enabled)
      return ContendedFirst(all, /*counted=*/false, /*narrow_first=*/true);
    return {.tier_of = std::vector<uint32_t>(all.size())};
  }

  bool HasStepsLeft(int64_t passes) const {
    return steps_used_ + passes * pass_steps_ <= most_steps_;
  }

  bool IsSmall() const { return pass_steps_ <= kStepsOfSmallPass; }

  bool LeavesPods() const {
    for (DemandId id = 0; id < best_.left.size(); ++id) {
      if (!best_.left[id].empty() && !problem_.demands[id].ineligible) return true;
    }
    return false;
  }

  // How many nodes the purchase buys at each rank, lowest first.
  std::map<int64_t, int> RanksBought(const Purchase& purchase) const {
    std::map<int64_t, int> ranks;
    for (const Purchase::Node& node : purchase.nodes) {
      if (by_rank_ && node.bought) ++ranks[problem_.model.groups[node.group].rank];
    }
    return ranks;
  }

  // The failure order of each node that is bought from a group that failed lately, latest first.
  std::vector<int32_t> FailuresBought(const Purchase& purchase) const {
    std::vector<int32_t> orders;
    for (const Purchase::Node& node : purchase.nodes) {
      const int32_t order = problem_.model.groups[node.group].failure_order;
      if (node.bought && order > 0) orders.push_back(order);
    }
    std::sort(orders.rbegin(), orders.rend());
    return orders;
  }

  bool IsBetter(const Purchase& purchase) const {
    if (purchase.placed != best_.placed) return purchase.placed > best_.placed;
    if (const auto own = FailuresBought(purchase), best = FailuresBought(best_); own != best)
      return own < best;
    if (purchase.price >= best_.price * (1 - kPriceTolerance)) return false;
    if (purchase.price == 0) return true;
    // Another expander's choice is not second-guessed for price, nor is a rank.
    std::map<int64_t, int> before = RanksBought(best_);
    const std::map<int64_t, int> after = RanksBought(purchase);
    return by_cost_ && std::all_of(after.begin(), after.end(), [&](const auto& rank) {
             return rank.first == before.rbegin()->first || rank.second <= before[rank.first];
           });
  }

  Purchase Evaluate(const Strategy& strategy) {
    Purchase purchase = RunGreedyPass(problem_, strategy, coming_, draft_);
    steps_used_ += purchase.steps;
    return purchase;
  }

  bool Keep(const Strategy& strategy, Purchase purchase) {
    if (!IsBetter(purchase)) return false;
    best_ = std::move(purchase);
    best_strategy_ = strategy;
    return true;
  }

  // A mix of preferred and freely chosen nodes is tried again with all of them preferred, which is
  // how the next plan will see them.
  bool Try(Strategy strategy) {
    Purchase purchase = Evaluate(strategy);
    if (!strategy.preferred.empty() && IsBetter(purchase)) {
      strategy.preferred = Bought(purchase);
      purchase = Evaluate(strategy);
    }
    return Keep(strategy, std::move(purchase));
  }

  std::vector<int32_t> Bought(const Purchase& purchase) const {
    std::vector<int32_t> counts(coming_.size());
    for (const Purchase::Node& node : purchase.nodes) counts[node.group] += node.bought ? 1 : 0;
    return counts;
  }

  // Placements were undone because a zone came late or never. So try knowing the zones from the
  // start, and try counting on none.
  void RethinkSpread() {
    Strategy foreseeing = best_strategy_;
    foreseeing.preferred = Bought(best_);
    for (GroupId group = 0; group < coming_.size(); ++group) {
      int32_t& count = foreseeing.preferred[group];
      count = static_cast<int32_t>(std::min<int64_t>(count, problem_.model.groups[group].Reach()));
    }
    Strategy wary = best_strategy_;
    wary.anticipates_spread = false;
    if (Try(wary)) anticipates_spread_ = false;
    if (HasStepsLeft(2)) Try(foreseeing);
  }

  // Marks demands that were left pending or have no group with room. Returns whether any is new.
  bool MarkContended(const Purchase& purchase, std::vector<bool>& contended) const {
    bool grew = false;
    for (DemandId id = 0; id < contended.size(); ++id) {
      const std::vector<GroupId>& groups = problem_.demands[id].groups;
      const bool stuck = !purchase.left[id].empty() ||
                         std::all_of(groups.begin(), groups.end(),
                                     [&](GroupId group) { return purchase.exhausted[group]; });
      grew = grew || (stuck && !contended[id]);
      contended[id] = contended[id] || stuck;
    }
    return grew;
  }

  // Contended demands go first, by priority and perhaps by how few groups they have.
  Strategy ContendedFirst(const std::vector<bool>& contended, bool counted,
                          bool narrow_first) const {
    std::map<std::pair<uint32_t, size_t>, uint32_t> tiers;
    const auto key = [&](DemandId id) {
      const Demand& demand = problem_.demands[id];
      return std::pair(demand.level, narrow_first ? demand.groups.size() : 0);
    };
    for (DemandId id = 0; id < contended.size(); ++id) {
      if (contended[id]) tiers[key(id)];
    }
    uint32_t count = 0;
    for (auto& [unused, tier] : tiers) tier = count++;
    Strategy strategy = {.counted_tiers = counted ? count : 0,
                         .anticipates_spread = anticipates_spread_};
    for (DemandId id = 0; id < contended.size(); ++id) {
      strategy.tier_of.push_back(contended[id] ? tiers[key(id)] : count);
    }
    return strategy;
  }

  // A strategy may place more pods in one pool and fewer in another. If so, marks the demands that
  // it counted in the pools that gained. Returns nothing otherwise.
  std::vector<bool> GainersBesideLosers(const Purchase& purchase, const Strategy& strategy) const {
    std::vector<int64_t> gains(coming_.size() + 1);
    for (DemandId id = 0; id < purchase.left.size(); ++id)
      gains[problem_.demands[id].pool] +=
          std::ssize(best_.left[id]) - std::ssize(purchase.left[id]);
    if (*absl::c_min_element(gains) >= 0 || *absl::c_max_element(gains) <= 0) return {};
    std::vector<bool> gainers;
    for (DemandId id = 0; id < purchase.left.size(); ++id) {
      gainers.push_back(strategy.tier_of[id] < strategy.counted_tiers &&
                        gains[problem_.demands[id].pool] > 0);
    }
    return gainers;
  }

  void ShareScarceRoom() {
    std::vector<bool> contended(problem_.demands.size());
    bool grew = MarkContended(best_, contended);
    const std::vector<int64_t> placed_by_price = best_.placed;
    for (int round = 0; grew && round < kMostContentionRounds; ++round) {
      const Strategy strategy = ContendedFirst(contended, /*counted=*/true, /*narrow_first=*/false);
      Purchase purchase = Evaluate(strategy);
      grew = MarkContended(purchase, contended) && (problem_.levels > 1 || HasStepsLeft(1));
      const std::vector<bool> gainers = GainersBesideLosers(purchase, strategy);
      Keep(strategy, std::move(purchase));
      if (!gainers.empty() && HasStepsLeft(1))
        Try(ContendedFirst(gainers, /*counted=*/true, /*narrow_first=*/false));
    }
    // Where counting pods places more of them, going by price is a long shot.
    const bool must_count = best_.placed > placed_by_price && !IsSmall();
    for (const auto& [counted, narrow_first] :
         {std::pair(false, false), {true, true}, {false, true}}) {
      if ((counted || !must_count) && HasStepsLeft(1))
        Try(ContendedFirst(contended, counted, narrow_first));
    }
  }

  // Where most nodes can be packed again by size, that saves more than passes do, and sooner.
  bool LeavesPriceToRepacking() const {
    const std::vector<int32_t> bought = Bought(best_);
    return 2 * std::ssize(NodesToRepack(problem_, best_)) > absl::c_accumulate(bought, 0);
  }

  void PackTighter() {
    if (problem_.demands.size() < 2) return;
    Strategy best_fit = best_strategy_;
    best_fit.best_fit = true;
    if (draft_.node_count() > 0 && HasStepsLeft(2)) Try(best_fit);
    Strategy dearest = best_strategy_;
    dearest.dearest_first = true;
    if (by_cost_ && HasStepsLeft(1) && (IsSmall() || !LeavesPriceToRepacking())) Try(dearest);
    const std::vector<bool> all(problem_.demands.size(), true);
    if (HasStepsLeft(2)) Try(ContendedFirst(all, /*counted=*/false, /*narrow_first=*/true));
  }

  // Affinity ties a set to the zone of its first pod, whose groups may lack room for the rest.
  void BeginSetsElsewhere() {
    for (DemandId id = 0; id < problem_.demands.size(); ++id) {
      const Demand& demand = problem_.demands[id];
      if (problem_.ShapeOf(id).drawn_to.empty()) continue;
      for (const GroupId group : demand.groups) {
        if (best_.left[id].empty() || !HasStepsLeft(2)) break;
        if (best_.exhausted[group]) continue;
        Strategy strategy = best_strategy_;
        strategy.preferred.assign(coming_.size(), 0);
        strategy.preferred[group] = kAsManyAsFit;
        if (Evaluate(strategy).placed > best_.placed) Try(strategy);
      }
    }
  }

  void LowerPrice() {
    if (absl::c_accumulate(Bought(best_), 0) > kManyNodes) most_steps_ = kMaxStepsForManyNodes;
    if (LeavesPriceToRepacking()) most_steps_ = kMaxStepsBeforeRepacking;
    if (best_.price > 0) SwapNodes();
    ShuffleFavours();
    const std::vector<size_t> nodes = NodesToRepack(problem_, best_);
    if (nodes.empty()) return;
    if (const std::optional<Purchase> repacked = Repack(problem_, best_, nodes, draft_))
      Keep(best_strategy_, Resume(*repacked));
  }

  // One rule for filling a node misses mixes that are best. A small problem can afford to try a few
  // more, with the groups chosen freely and with each preferred.
  void ShuffleFavours() {
    std::mt19937_64 random(1);
    const int64_t passes = std::ssize(coming_) + 2;
    for (int i = 0; i < kShuffles && problem_.demands.size() > 1 && HasStepsLeft(passes); ++i) {
      Strategy strategy = best_strategy_;
      strategy.favour.clear();
      for (size_t id = 0; id < problem_.demands.size(); ++id)
        strategy.favour.push_back(1 + static_cast<double>(random() % 1024) / 512);
      strategy.preferred.clear();
      bool improved = Try(strategy);
      for (GroupId group = 0; group < coming_.size() && best_.price > 0; ++group) {
        if (Rivals(group).empty()) continue;
        strategy.preferred.assign(coming_.size(), 0);
        strategy.preferred[group] = kAsManyAsFit;
        improved = Try(strategy) || improved;
      }
      if (improved) SwapNodes();
    }
  }

  // The groups of the bought nodes that have a pod for `group` too, the last chosen first.
  std::vector<GroupId> Rivals(GroupId group) const {
    const std::vector<DemandId>& demands_of = problem_.demands_of[group];
    const auto is_suited = [&](DemandId id) {
      return std::binary_search(demands_of.begin(), demands_of.end(), id);
    };
    std::vector<GroupId> rivals;
    for (auto node = best_.nodes.rbegin(); node != best_.nodes.rend(); ++node) {
      if (node->bought &&
          (!by_rank_ ||
           problem_.model.groups[node->group].rank == problem_.model.groups[group].rank) &&
          std::any_of(node->demands.begin(), node->demands.end(), is_suited)) {
        rivals.push_back(node->group);
      }
    }
    return rivals;
  }

  // Greedy choice is at its worst for the last few nodes. Tries each group in their place.
  void SwapNodes() {
    for (bool improved = true; improved && HasStepsLeft(std::ssize(coming_));) {
      improved = false;
      for (GroupId group = 0; group < coming_.size(); ++group) {
        if (problem_.Headroom(draft_, group) > 0 && SwapFor(group)) improved = true;
      }
    }
  }

  bool SwapFor(GroupId group) {
    const std::vector<GroupId> rivals = Rivals(group);
    Strategy strategy = best_strategy_;
    std::vector<int32_t> kept = Bought(best_);
    bool drops_another = false;
    for (size_t dropped = 1; dropped <= rivals.size(); ++dropped) {
      --kept[rivals[dropped - 1]];
      drops_another = drops_another || rivals[dropped - 1] != group;
      const bool worth_trying = dropped <= 4 || dropped == 8 || dropped == rivals.size();
      if (!drops_another || !worth_trying) continue;
      for (const int32_t count : {kept[group] + 1, kAsManyAsFit}) {
        if (!HasStepsLeft(1)) return false;
        strategy.preferred = kept;
        strategy.preferred[group] = count;
        if (Try(strategy)) return true;
      }
    }
    return false;
  }

  const PackingProblem& problem_;
  const std::vector<int32_t>& coming_;
  Draft& draft_;
  const bool by_cost_;
  const bool by_rank_;
  bool anticipates_spread_ = true;
  Strategy best_strategy_;
  Purchase best_;
  const int64_t pass_steps_;
  int64_t steps_used_ = 0;
  int64_t most_steps_ = kMaxSteps;
};

}  // namespace

Purchase FindPurchase(const PackingProblem& problem, const std::vector<int32_t>& coming,
                      Draft& draft) {
  return Search(problem, coming, draft).Run();
}

}  // namespace plimsoll::autoscaler
