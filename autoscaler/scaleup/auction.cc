#include "autoscaler/scaleup/auction.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include "autoscaler/scaleup/expanders.h"
#include "autoscaler/scene/prices.h"

namespace plimsoll::autoscaler {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

}  // namespace

Auction::Auction(const Market& market, Filler& filler,
                 const std::vector<std::vector<PodId>>& waiting, uint32_t tier)
    : market_(market),
      filler_(filler),
      waiting_(waiting),
      tier_(tier),
      by_cost_(ChoosesByCost(market.scene.options.scale_up)),
      bids_(market.scene.groups.size(), {.bound = kUnknown}),
      taken_(waiting.size()) {
  const bool ranked = ChoosesByRankFirst(market.scene.options.scale_up);
  // A group that failed lately comes after all others, whatever the expanders say.
  std::map<std::pair<int32_t, int64_t>, std::vector<GroupId>, std::greater<>> by_rank;
  for (GroupId group = 0; group < bids_.size(); ++group) {
    const Scene::Group& spec = market.scene.groups[group];
    if (!market.customers[group].empty())
      by_rank[{-spec.failure_order, ranked ? spec.rank : 0}].push_back(group);
  }
  for (auto& [rank, groups] : by_rank) ranks_.push_back(std::move(groups));
}

size_t Auction::BlockedWaiting(const Option& option) const {
  size_t pods = 0;
  for (const DemandId demand : option.blocked) pods += waiting_[demand].size();
  return pods;
}

bool Auction::StillHolds(const Option& option, int64_t room) {
  if (option.picked != kNone) room = filler_.RoomForVariant(option.group, option.picked, room);
  bool holds = option.nodes <= room;
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) {
      const Shape& shape = market_.ShapeOf(portion.demand);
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

void Auction::Renew(GroupId group, int64_t room) {
  Bid& bid = bids_[group];
  const bool one_node = by_cost_ && !market_.scene.groups[group].spec->zero_or_max;
  bid.option =
      one_node ? filler_.FillOne(group, tier_, room) : filler_.FillMany(group, tier_, room);
  bid.current = true;
  bid.added = filler_.Added(group);
  bid.bound = by_cost_ || bid.option.loads.empty() ? bid.option.merit : kUnknown;
  bid.peak = std::max(bid.peak, bid.bound);
  bid.blocked_waiting = BlockedWaiting(bid.option);
}

const Option* Auction::BestAmong(const std::vector<GroupId>& groups,
                                 const std::vector<int64_t>& room) {
  std::vector<GroupId> order;
  for (const GroupId group : groups) {
    if (room[group] > 0 && bids_[group].bound > 0) order.push_back(group);
  }
  std::sort(order.begin(), order.end(), [&](GroupId a, GroupId b) {
    return bids_[a].bound != bids_[b].bound ? bids_[a].bound > bids_[b].bound : a < b;
  });
  std::vector<const Option*> options;
  double best = 0;
  for (const GroupId group : order) {
    Bid& bid = bids_[group];
    if (bid.bound < best * (1 - kMeritTolerance)) break;
    if (!bid.current) Renew(group, room[group]);
    if (bid.option.loads.empty()) continue;
    options.push_back(&bid.option);
    best = std::max(best, bid.option.merit);
  }
  return ChooseOption(market_, filler_, std::move(options));
}

const Option* Auction::BestByRank(const std::vector<int64_t>& room) {
  for (const std::vector<GroupId>& groups : ranks_) {
    if (const Option* option = BestAmong(groups, room)) return option;
  }
  return nullptr;
}

const Option* Auction::Best(const std::vector<int64_t>& room) {
  for (GroupId group = 0; group < bids_.size(); ++group) {
    Bid& bid = bids_[group];
    if (room[group] == 0) {
      bid.current = false;
    } else if (market_.scene.groups[group].IsDealt() && bid.added != filler_.Added(group)) {
      // Its next node is in another zone, which may suit better.
      bid.current = false;
      bid.bound = kUnknown;
    } else if (BlockedWaiting(bid.option) != bid.blocked_waiting) {
      bid.current = false;
      bid.bound = kUnknown;
      if (bid.peak > 0) bid.bound = bid.peak;
    } else if (bid.current) {
      bid.current = StillHolds(bid.option, room[group]);
    }
  }
  if (const Option* option = BestByRank(room)) return option;

  // Pods of one shape may have made way for another's, which the bounds do not see.
  for (Bid& bid : bids_) {
    if (bid.option.blocked.empty()) continue;
    bid.current = false;
    bid.bound = kUnknown;
  }
  return BestByRank(room);
}

}  // namespace plimsoll::autoscaler
