#include "autoscaler/scaleup/bin_packer.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/scaleup/colocation.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

// Candidates are sorted dearest first, and looking further than this finds little.
constexpr int kLookAhead = 64;
constexpr size_t kUsualPortions = 16;
// Where pods are counted, later tiers and the price only break ties.
constexpr double kLaterTierWeight = 1e-3;
constexpr double kPriceWeight = 1e-7;
// A pod with pod affinity must get on the node while the pods that it needs are there.
constexpr double kCompanyBonus = 1e6;

// Whether the node's zone is still short of the share that it has once all the pods are placed.
bool IsWithinShare(const Draft& draft, const SpreadRule& rule, NodeId node, int32_t left) {
  const Topology& topology = draft.snapshot().topology;
  const Topology::Counter& counter = topology.counters[rule.counter];
  if (topology.keys[counter.key].is_hostname || !rule.counts_self) return false;
  const DomainCounts& counts = draft.Counts(rule.counter);
  const int64_t domains = std::max(draft.DomainsIn(counter.scope), rule.min_domains);
  return counts.Get(draft.DomainOf(counter.key, node)) * domains < counts.total() + left;
}

double EachPrice(const ClusterModel& model, const Option& option) {
  return option.picked == kNone ? model.groups[option.group].price
                                : model.kinds[option.picked].price;
}

}  // namespace

double PriceOf(const ClusterModel& model, const Option& option) {
  return EachPrice(model, option) * static_cast<double>(option.nodes);
}

BinPacker::BinPacker(const PackingProblem& problem, const Strategy& strategy,
                     const std::vector<std::vector<PodId>>& waiting,
                     const std::vector<int32_t>& added, Draft& draft)
    : problem_(problem),
      strategy_(strategy),
      waiting_(waiting),
      added_(added),
      draft_(draft),
      anticipates_spread_(strategy.anticipates_spread),
      demands_of_(problem.demands_of) {
  const auto earlier = [&](DemandId a, DemandId b) {
    return strategy.tier_of[a] < strategy.tier_of[b];
  };
  for (std::vector<DemandId>& demands : demands_of_) {
    if (std::is_sorted(demands.begin(), demands.end(), earlier)) continue;
    std::stable_sort(demands.begin(), demands.end(), earlier);
  }
  if (strategy.counted_tiers == 0) return;
  for (GroupId group = 0; group < problem.model.groups.size(); ++group) {
    scarcity_.push_back(1.0 /
                        static_cast<double>(std::max<int64_t>(problem.Headroom(draft, group), 1)));
  }
}

std::vector<BinPacker::Candidate> BinPacker::CandidatesFor(GroupId group, uint32_t tier) {
  std::vector<Candidate> candidates;
  for (const DemandId demand : demands_of_[group]) {
    if (waiting_[demand].empty()) continue;
    if (candidates.empty() && strategy_.tier_of[demand] > tier) break;
    if (candidates.empty()) candidates.reserve(demands_of_[group].size());
    candidates.push_back({demand, static_cast<int32_t>(waiting_[demand].size())});
  }
  steps_ += std::ssize(candidates);
  return candidates;
}

// A pod's worth over the share of the free room that it takes. A resource weighs more as it runs
// short, so pods that are heavy in the others come next.
double BinPacker::Suitability(const Candidate& candidate, NodeId node) const {
  const Shape& shape = problem_.ShapeOf(candidate.demand);
  const bool counted = strategy_.tier_of[candidate.demand] < strategy_.counted_tiers;
  double worth = counted ? 1 : problem_.demands[candidate.demand].value;
  if (!strategy_.favour.empty()) worth *= strategy_.favour[candidate.demand];
  if (!shape.drawn_to.empty() && !BeginsSet(draft_, problem_.demands[candidate.demand]))
    worth *= kCompanyBonus;
  if (strategy_.dearest_first && !counted) return worth;
  double squares = 0;
  for (const Request& request : shape.requests) {
    const double share = static_cast<double>(request.amount) /
                         static_cast<double>(draft_.Free(request.column)[node]);
    squares += share * share;
  }
  return worth * worth / squares;
}

BinPacker::Candidate* BinPacker::Pick(std::vector<Candidate>& candidates, NodeId node,
                                      std::vector<Candidate*>& awaiting_affinity) {
  Candidate* best = nullptr;
  double best_suitability = 0;
  int seen = 0;
  for (Candidate& candidate : candidates) {
    if (candidate.left == 0 || candidate.blocked_by_pods) continue;
    const uint32_t tier = strategy_.tier_of[candidate.demand];
    if (best != nullptr && tier != strategy_.tier_of[best->demand]) break;
    ++steps_;
    if (!HasRoom(draft_, problem_.ShapeOf(candidate.demand), node)) {
      candidate.left = 0;
      continue;
    }
    const double suitability = Suitability(candidate, node);
    if (best == nullptr || suitability > best_suitability) {
      candidate.blocked_by_pods = !OtherPodsAdmit(candidate, node);
      if (candidate.blocked_by_pods && !problem_.ShapeOf(candidate.demand).drawn_to.empty())
        awaiting_affinity.push_back(&candidate);
      if (candidate.blocked_by_pods) continue;
      best = &candidate;
      best_suitability = suitability;
    }
    if (tier >= strategy_.counted_tiers && ++seen == kLookAhead) break;
  }
  return best;
}

bool BinPacker::OtherPodsAdmit(const Candidate& candidate, NodeId node) const {
  const Shape& shape = problem_.ShapeOf(candidate.demand);
  for (const SpreadRule& rule : shape.spread) {
    if (SpreadAllows(draft_, rule, node)) continue;
    if (!anticipates_spread_ || !candidate.present ||
        !IsWithinShare(draft_, rule, node, candidate.left)) {
      return false;
    }
  }
  return AffinityAllows(draft_, shape, node) &&
         HasRoomForSet(draft_, problem_.demands[candidate.demand], node) &&
         PortOrVolumeConflict(draft_, shape, node) == Filter::kPasses;
}

int32_t BinPacker::Put(Candidate& candidate, NodeId node, int64_t most, Load& load) {
  const ShapeId id = problem_.demands[candidate.demand].shape;
  const Shape& shape = problem_.ShapeOf(candidate.demand);
  const auto wanted =
      static_cast<int32_t>(std::min<int64_t>({most, candidate.left, RoomFor(draft_, shape, node)}));
  const int32_t stride = shape.has_tokens || shape.HasTopology() ? 1 : wanted;
  int32_t count = 0;
  while (count < wanted && OtherPodsAdmit(candidate, node)) {
    draft_.Occupy(id, node, stride);
    count += stride;
    candidate.left -= stride;
    candidate.present = true;
    ++steps_;
  }
  if (count > 0) load.push_back({candidate.demand, count});
  return count;
}

// The rest of a set follows its first pod at once, before other pods can take their room.
// Returns whether it put any.
bool BinPacker::PutWithSet(std::vector<Candidate>& candidates, Candidate& candidate, NodeId node,
                           int64_t most, Load& load) {
  const Demand& demand = problem_.demands[candidate.demand];
  if (!BeginsSet(draft_, demand)) return Put(candidate, node, most, load) > 0;
  if (Put(candidate, node, 1, load) == 0) return false;
  steps_ += std::ssize(candidates);
  for (Candidate& other : candidates) {
    const Shape& shape = problem_.ShapeOf(other.demand);
    if (!absl::c_linear_search(shape.drawn_to, demand.set_counter) || !HasRoom(draft_, shape, node))
      continue;
    other.present = &other == &candidate;
    Put(other, node, other.left, load);
  }
  return true;
}

void BinPacker::SetScore(Option& option, uint32_t tier) const {
  const bool counted = tier < strategy_.counted_tiers;
  double worth = 0;
  bool serves_tier = false;
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) {
      const bool in_tier = strategy_.tier_of[portion.demand] <= tier;
      serves_tier = serves_tier || in_tier;
      const double count_weight = in_tier ? 1 : kLaterTierWeight;
      worth += portion.count * (counted ? count_weight : problem_.demands[portion.demand].value);
    }
  }
  if (!serves_tier) {
    option.loads.clear();
    return;
  }
  const double price = EachPrice(problem_.model, option);
  const double cost = counted ? scarcity_[option.group] * (1 + kPriceWeight * price) : price;
  option.nodes = std::max(std::ssize(option.loads), problem_.limits.Step(draft_, option.group));
  option.score = worth / (cost * static_cast<double>(option.nodes));
}

int64_t BinPacker::RoomForVariant(GroupId group, TemplateId picked, int64_t most) const {
  return buying_ ? std::min(most, problem_.Headroom(draft_, group, picked)) : most;
}

Option BinPacker::PickVariant(GroupId group, int64_t most,
                              absl::FunctionRef<Option(TemplateId, int64_t)> fill) const {
  Option best = {group};
  std::vector<DemandId> blocked;
  for (const TemplateId kind : problem_.model.groups[group].variant_kinds) {
    const int64_t room = kind == kNone ? 0 : RoomForVariant(group, kind, most);
    if (room == 0) continue;
    Option option = fill(kind, room);
    blocked.insert(blocked.end(), option.blocked.begin(), option.blocked.end());
    if (option.loads.empty()) continue;
    // Of equals, the larger makes for fewer nodes.
    const bool larger = EachPrice(problem_.model, option) > EachPrice(problem_.model, best);
    if (option.score > best.score * (larger ? 1 - kScoreTolerance : 1 + kScoreTolerance))
      best = std::move(option);
  }
  best.blocked = std::move(blocked);
  return best;
}

Option BinPacker::FillOne(GroupId group, uint32_t tier, int64_t most) {
  const ClusterModel::Group& spec = problem_.model.groups[group];
  if (spec.picks) {
    return PickVariant(group, most,
                       [&](TemplateId kind, int64_t) { return FillNode(group, tier, kind, 0); });
  }
  Option option = FillNode(group, tier, kNone, 0);
  for (int64_t skipped = 1; option.loads.empty() && skipped < std::min(most, spec.Reach());
       ++skipped) {
    const std::vector<DemandId> blocked = std::move(option.blocked);
    option = FillNode(group, tier, kNone, skipped);
    option.blocked.insert(option.blocked.end(), blocked.begin(), blocked.end());
  }
  return option;
}

Option BinPacker::FillNode(GroupId group, uint32_t tier, TemplateId picked, int64_t skipped) {
  Option option = {.group = group, .picked = picked};
  std::vector<Candidate> candidates = CandidatesFor(group, tier);
  if (candidates.empty()) return option;
  const Fork fork(draft_);
  for (int64_t i = 0; i < skipped; ++i) draft_.AddNode(NextKind(group, i));
  const NodeId node = draft_.AddNode(picked == kNone ? NextKind(group, skipped) : picked);
  option.loads.resize(skipped + 1);
  Load& load = option.loads.back();
  load.reserve(kUsualPortions);
  std::vector<Candidate*> awaiting_affinity;
  while (Candidate* candidate = Pick(candidates, node, awaiting_affinity)) {
    const Shape& shape = problem_.ShapeOf(candidate->demand);
    // A part of the room at a time, so that the mix can follow what is left.
    const int64_t most =
        awaiting_affinity.empty() ? std::max<int64_t>(RoomFor(draft_, shape, node) / 3, 1) : 1;
    PutWithSet(candidates, *candidate, node, most, load);
    for (Candidate* waiting : awaiting_affinity) waiting->blocked_by_pods = false;
    awaiting_affinity.clear();
  }
  for (const Candidate& candidate : candidates) {
    if (candidate.blocked_by_pods && problem_.ShapeOf(candidate.demand).DependsOnOrder()) {
      option.blocked.push_back(candidate.demand);
    }
  }
  SetScore(option, tier);
  return option;
}

Option BinPacker::FillMany(GroupId group, uint32_t tier, int64_t most) {
  if (!problem_.model.groups[group].picks) return FillNodes(group, tier, kNone, most);
  return PickVariant(group, most, [&](TemplateId kind, int64_t room) {
    return FillNodes(group, tier, kind, room);
  });
}

// Adds nodes to the option until one takes a pod, or adds none.
bool BinPacker::OpenNode(std::vector<Candidate>& candidates, Candidate& candidate, int64_t most,
                         Option& option) {
  const int64_t before = std::ssize(option.loads);
  const int64_t end = std::min(most, before + problem_.model.groups[option.group].Reach());
  Fork opening(draft_);
  candidate.present = false;
  for (int64_t i = before; i < end; ++i) {
    const NodeId node =
        draft_.AddNode(option.picked == kNone ? NextKind(option.group, i) : option.picked);
    Load load;
    if (!HasRoom(draft_, problem_.ShapeOf(candidate.demand), node) ||
        !PutWithSet(candidates, candidate, node, candidate.left, load))
      continue;
    opening.Commit();
    option.loads.resize(i);
    option.loads.push_back(std::move(load));
    return true;
  }
  return false;
}

Option BinPacker::FillNodes(GroupId group, uint32_t tier, TemplateId picked, int64_t most) {
  Option option = {.group = group, .picked = picked};
  const Fork fork(draft_);
  const NodeId first = draft_.node_count();
  std::vector<Candidate> candidates = CandidatesFor(group, tier);
  for (Candidate& candidate : candidates) {
    const Shape& shape = problem_.ShapeOf(candidate.demand);
    for (size_t i = 0; i < option.loads.size() && candidate.left > 0; ++i, ++steps_) {
      const auto node = static_cast<NodeId>(first + i);
      candidate.present = false;
      if (HasRoom(draft_, shape, node))
        PutWithSet(candidates, candidate, node, candidate.left, option.loads[i]);
    }
    const bool may_open = strategy_.tier_of[candidate.demand] <= tier;
    while (may_open && candidate.left > 0 && OpenNode(candidates, candidate, most, option)) {
    }
    if (candidate.left > 0 && shape.DependsOnOrder()) option.blocked.push_back(candidate.demand);
  }
  SetScore(option, tier);
  return option;
}

bool BinPacker::Takes(GroupId group, const Load& load) {
  const Fork fork(draft_);
  const NodeId node = draft_.AddNode(NextKind(group));
  std::vector<Candidate> candidates;
  Load taken;
  for (const Portion& portion : load) {
    auto candidate = std::find_if(candidates.begin(), candidates.end(),
                                  [&](const Candidate& c) { return c.demand == portion.demand; });
    if (candidate == candidates.end()) {
      candidate = candidates.insert(
          candidate, {portion.demand, static_cast<int32_t>(waiting_[portion.demand].size())});
    }
    if (!HasRoom(draft_, problem_.ShapeOf(portion.demand), node) ||
        Put(*candidate, node, portion.count, taken) < portion.count) {
      return false;
    }
  }
  return true;
}

}  // namespace plimsoll::autoscaler
