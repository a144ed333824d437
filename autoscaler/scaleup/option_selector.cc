#include "autoscaler/scaleup/option_selector.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include "autoscaler/model/prices.h"
#include "autoscaler/scaleup/expanders.h"

namespace plimsoll::autoscaler {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

}  // namespace

OptionSelector::OptionSelector(const PackingProblem& problem, BinPacker& packer,
                               const std::vector<std::vector<PodId>>& waiting, uint32_t tier)
    : problem_(problem),
      packer_(packer),
      waiting_(waiting),
      tier_(tier),
      by_cost_(ChoosesByCost(problem.model.options.scale_up)),
      cache_(problem.model.groups.size(), {.bound = kUnknown}),
      taken_(waiting.size()) {
  const bool ranked = ChoosesByRankFirst(problem.model.options.scale_up);
  // A group that failed lately comes after all others, whatever the expanders say.
  std::map<std::pair<int32_t, int64_t>, std::vector<GroupId>, std::greater<>> by_rank;
  for (GroupId group = 0; group < cache_.size(); ++group) {
    const ClusterModel::Group& spec = problem.model.groups[group];
    if (!problem.demands_of[group].empty())
      by_rank[{-spec.failure_order, ranked ? spec.rank : 0}].push_back(group);
  }
  for (auto& [rank, groups] : by_rank) ranks_.push_back(std::move(groups));
}

size_t OptionSelector::BlockedWaiting(const Option& option) const {
  size_t pods = 0;
  for (const DemandId demand : option.blocked) pods += waiting_[demand].size();
  return pods;
}

bool OptionSelector::StillHolds(const Option& option, int64_t room) {
  if (option.picked != kNone) room = packer_.RoomForVariant(option.group, option.picked, room);
  bool holds = option.nodes <= room;
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) {
      const Shape& shape = problem_.ShapeOf(portion.demand);
      taken_[portion.demand] += portion.count;
      holds = holds && !shape.HasTopology() && !shape.has_tokens &&
              taken_[portion.demand] <= waiting_[portion.demand].size();
    }
  }
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) taken_[portion.demand] = 0;
  }
  return holds;
}

void OptionSelector::Renew(GroupId group, int64_t room) {
  CachedOption& cached = cache_[group];
  const bool one_node = by_cost_ && !problem_.model.groups[group].spec->zero_or_max;
  cached.option =
      one_node ? packer_.FillOne(group, tier_, room) : packer_.FillMany(group, tier_, room);
  cached.current = true;
  cached.added = packer_.Added(group);
  cached.bound = by_cost_ || cached.option.loads.empty() ? cached.option.score : kUnknown;
  cached.peak = std::max(cached.peak, cached.bound);
  cached.blocked_waiting = BlockedWaiting(cached.option);
}

const Option* OptionSelector::BestAmong(const std::vector<GroupId>& groups, RoomIn room_in) {
  order_.clear();
  for (const GroupId group : groups) {
    if (cache_[group].bound > 0) order_.push_back(group);
  }
  // A heap, since few of them are reached.
  const auto is_later = [&](GroupId a, GroupId b) {
    return cache_[a].bound != cache_[b].bound ? cache_[a].bound < cache_[b].bound : a > b;
  };
  std::make_heap(order_.begin(), order_.end(), is_later);
  std::vector<const Option*> options;
  double best = 0;
  while (!order_.empty() && cache_[order_.front()].bound >= best * (1 - kScoreTolerance)) {
    const GroupId group = order_.front();
    std::pop_heap(order_.begin(), order_.end(), is_later);
    order_.pop_back();
    CachedOption& cached = cache_[group];
    const int64_t room = room_in(group);
    if (room == 0) {
      cached = {.bound = 0, .added = packer_.Added(group)};
      continue;
    }
    if (!cached.current || (cached.round != round_ && !StillHolds(cached.option, room)))
      Renew(group, room);
    cached.round = round_;
    if (cached.option.loads.empty()) continue;
    options.push_back(&cached.option);
    best = std::max(best, cached.option.score);
  }
  return ChooseOption(problem_, packer_, std::move(options));
}

const Option* OptionSelector::BestByRank(RoomIn room_in) {
  for (const std::vector<GroupId>& groups : ranks_) {
    if (const Option* option = BestAmong(groups, room_in)) return option;
  }
  return nullptr;
}

const Option* OptionSelector::Best(RoomIn room_in) {
  ++round_;
  for (GroupId group = 0; group < cache_.size(); ++group) {
    CachedOption& cached = cache_[group];
    if (problem_.model.groups[group].CloudPicksVariant() && cached.added != packer_.Added(group)) {
      // Its next node is in another zone, which may suit better.
      cached.current = false;
      cached.bound = kUnknown;
    } else if (BlockedWaiting(cached.option) != cached.blocked_waiting) {
      cached.current = false;
      cached.bound = kUnknown;
      if (cached.peak > 0) cached.bound = cached.peak;
    }
  }
  if (const Option* option = BestByRank(room_in)) return option;

  // Pods of one shape may have made way for another's, which the bounds do not see.
  for (CachedOption& cached : cache_) {
    if (cached.option.blocked.empty()) continue;
    cached.current = false;
    cached.bound = kUnknown;
  }
  return BestByRank(room_in);
}

}  // namespace plimsoll::autoscaler
