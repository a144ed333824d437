#include "autoscaler/scaledown/consolidation_search.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/model/prices.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

// Bounds on the work for one node, so that the whole search grows only with the cluster.
constexpr size_t kMostOldNodes = 32;
constexpr size_t kPartnersInView = 8;
constexpr size_t kMostPartnersSeen = 128;
constexpr size_t kMostSetsTried = 2;
constexpr size_t kFewNodes = 3;
constexpr double kMostPodsInSet = 160;
constexpr size_t kMostReplays = 8;
constexpr size_t kMostPodsReplayed = 160;
// Prices are decimal fractions, and a saving of exactly the minimum must count.
constexpr double kRounding = 1e-9;

// In this order, NaN gives zero too.
double MinSaving(const ClusterModel& model) {
  return std::max(0.0, model.options.replace.min_saving);
}

// The least share of their price that a disruption of these nodes must save.
double LeastShare(const DrainConstraints& constraints, const std::vector<NodeId>& nodes) {
  double share = MinSaving(constraints.model);
  for (const NodeId node : nodes) {
    const std::optional<absl::Time>& created = constraints.model.NodeOf(node).meta.created;
    if (!created || constraints.overlap <= absl::ZeroDuration()) continue;
    const absl::Duration age =
        std::max(constraints.model.state.now - *created, absl::ZeroDuration());
    share = std::max(share, absl::FDivDuration(constraints.overlap, age + constraints.overlap));
  }
  return share;
}

}  // namespace

ConsolidationSearch::ConsolidationSearch(const std::vector<NodeId>& nodes,
                                         DrainSimulator& simulator)
    : model_(simulator.constraints().model),
      proposer_(model_, simulator.draft()),
      coming_end_(simulator.draft().node_count()),
      position_(model_.group_of.size()) {
  for (const ClusterModel::Group& group : model_.groups) {
    const std::optional<kube::Node>& node = group.spec->node_template;
    zone_of_group_.push_back(node ? ZoneOf(node->meta.labels) : std::string_view());
  }
  for (const NodeId node : nodes) {
    std::vector<PodId> pods;
    simulator.AppendDisplaced(node, pods);
    entries_.push_back({node, model_.node_prices[node].per_hour,
                        ZoneOf(model_.NodeOf(node).meta.labels),
                        proposer_.TotalRequestsOf(pods, GroupFilterFor({node}))});
  }
  const auto key = [&](const Entry& entry) {
    return std::tuple(entry.zone, entry.total_requests.amounts[kCpuColumn] / entry.price,
                      entry.node);
  };
  std::sort(entries_.begin(), entries_.end(), [&](const Entry& a, const Entry& b) {
    return a.total_requests.groups != b.total_requests.groups
               ? a.total_requests.groups < b.total_requests.groups
               : key(a) < key(b);
  });
  for (size_t i = 0; i < entries_.size(); ++i) position_[entries_[i].node] = i;
}

// Where rank comes before price, consolidation must not move pods to a lower one. Nor may an
// estimate be the reason to give up a node whose price is known.
GroupFilter ConsolidationSearch::GroupFilterFor(const std::vector<NodeId>& nodes) const {
  GroupFilter filter;
  const bool ranked = ChoosesByRankFirst(model_.options.scale_up);
  for (const NodeId node : nodes) {
    filter.known_price |= model_.node_prices[node].known;
    if (ranked) {
      filter.least_rank = std::max(filter.least_rank, model_.groups[model_.group_of[node]].rank);
    }
  }
  return filter;
}

bool ConsolidationSearch::FitOnComingNodes(Draft& draft, const std::vector<PodId>& pods) const {
  const Fork fork(draft);
  return std::all_of(pods.begin(), pods.end(), [&](PodId pod) {
    for (NodeId node = draft.registered_count(); node < coming_end_; ++node) {
      if (!Fits(draft, model_.snapshot->ShapeOf(pod), node)) continue;
      draft.Occupy(model_.snapshot->shape_of[pod], node, 1);
      return true;
    }
    return false;
  });
}

// Cheapest first. Among equals, pods are likelier to fit in the zones that they came from.
void ConsolidationSearch::Rank(const std::vector<NodeId>& old,
                               std::vector<Proposal>& proposals) const {
  for (Proposal& proposal : proposals) {
    proposal.zones_left = absl::c_count_if(old, [&](NodeId node) {
      return absl::c_none_of(proposal.nodes, [&](GroupId group) {
        return zone_of_group_[group] == entries_[position_[node]].zone;
      });
    });
  }
  const auto key = [](const Proposal& proposal) {
    return std::make_tuple(proposal.price, proposal.nodes.size(), proposal.zones_left,
                           std::cref(proposal.nodes));
  };
  std::sort(proposals.begin(), proposals.end(),
            [&](const Proposal& a, const Proposal& b) { return key(a) < key(b); });
  proposals.erase(
      std::unique(proposals.begin(), proposals.end(),
                  [](const Proposal& a, const Proposal& b) { return a.nodes == b.nodes; }),
      proposals.end());
}

Finding ConsolidationSearch::Replace(DrainSimulator& simulator,
                                     const std::vector<NodeId>& nodes) const {
  const GroupFilter filter = GroupFilterFor(nodes);
  double price = 0;
  std::vector<PodId> pods;
  for (const NodeId node : nodes) {
    // Beside a known price, an estimate counts for nothing.
    if (model_.node_prices[node].known == filter.known_price)
      price += model_.node_prices[node].per_hour;
    simulator.AppendDisplaced(node, pods);
  }
  const double most =
      price * (1 - std::max(LeastShare(simulator.constraints(), nodes) - kRounding, kRounding));

  std::vector<Proposal> proposals;
  Disruption disruption = {nodes};
  const size_t most_replays =
      std::clamp<size_t>(kMostPodsReplayed / (pods.size() + 1), 2, kMostReplays);
  if (model_.options.scale_down.enabled && nodes.size() <= kFewNodes) {
    const std::optional<Rejection> rejection = simulator.Try(disruption).rejection;
    if (!rejection) return {Saving{disruption, 1}};
    if (std::holds_alternative<PdbViolation>(*rejection)) return {.obstacle = rejection};
    if (const auto* without_place = std::get_if<PodsWithoutPlace>(&*rejection)) {
      // A later plan can remove them for nothing, and would then remove what was bought now.
      if (FitOnComingNodes(simulator.draft(), without_place->pods)) return {};
      proposer_.Propose(without_place->pods, filter, most, proposals);
    }
  }
  // Proposals for only the pods without a place may all fail, as the scheduler fills them with
  // others first. So those for all the pods get their own share of the replays.
  std::vector<Proposal> whole;
  proposer_.Propose(std::move(pods), filter, most, whole);

  std::optional<Saving> best;
  std::optional<Rejection> obstacle;
  for (std::vector<Proposal>* list : {&whole, &proposals}) {
    Rank(nodes, *list);
    size_t replays = 0;
    for (const Proposal& proposal : *list) {
      const double share = 1 - proposal.price / price;
      if (replays == most_replays || (best && share <= best->share)) break;
      disruption.add = proposal.nodes;
      const Trial trial = simulator.Try(disruption);
      if (trial.Works()) best = Saving{disruption, share};
      if (!trial.rejection || std::holds_alternative<PodsWithoutPlace>(*trial.rejection)) {
        ++replays;
      } else if (!obstacle) {
        obstacle = trial.rejection;
      }
    }
  }
  return {best, obstacle};
}

Finding ConsolidationSearch::ForOne(DrainSimulator& simulator, NodeId node) const {
  return Replace(simulator, {node});
}

bool ConsolidationSearch::FitPolicies(const DrainSimulator& simulator,
                                      const std::vector<const Entry*>& set,
                                      const Entry* partner) const {
  if (model_.rules->policies().empty()) return true;
  std::vector<const kube::Node*> nodes = {&model_.NodeOf(partner->node)};
  for (const Entry* entry : set) nodes.push_back(&model_.NodeOf(entry->node));
  return !simulator.constraints().policies->HoldOn(nodes, kube::ScaleReason::kUnderutilized);
}

// The seed, then partners one by one: of the next few that PDBs allow, the one that saves most.
std::vector<const ConsolidationSearch::Entry*> ConsolidationSearch::Gather(
    DrainSimulator& simulator, size_t seed) const {
  Draft& draft = simulator.draft();
  const Fork fork(draft);
  const auto consume = [&](NodeId node) {
    Fork attempt(draft);
    const bool allowed =
        !simulator.constraints().pdbs.ConsumeDisruptions(draft, node, Pace::kOneByOne);
    if (allowed) attempt.Commit();
    return allowed;
  };
  if (!consume(entries_[seed].node)) return {};

  std::vector<const Entry*> set = {&entries_[seed]};
  TotalRequests total_requests = entries_[seed].total_requests;
  TotalRequests joined;
  std::vector<const Entry*> in_view;
  size_t seen = 1;
  while (set.size() < kMostOldNodes &&
         (set.size() < kFewNodes || total_requests.amounts[kPodsColumn] < kMostPodsInSet)) {
    for (; in_view.size() < kPartnersInView && seen < std::min(entries_.size(), kMostPartnersSeen);
         ++seen) {
      const Entry& entry = entries_[(seed + seen) % entries_.size()];
      if (!draft.IsRemoved(entry.node)) in_view.push_back(&entry);
    }
    if (in_view.empty()) break;
    const Entry* best = nullptr;
    double best_gain = 0;
    std::erase_if(in_view, [&](const Entry* entry) {
      (joined = total_requests) += entry->total_requests;
      if (joined.groups.empty()) return true;
      const double gain = entry->price - proposer_.Estimate(joined);
      if (best == nullptr || gain > best_gain) std::tie(best, best_gain) = std::pair(entry, gain);
      return false;
    });
    if (best == nullptr) continue;
    std::erase(in_view, best);
    if (!FitPolicies(simulator, set, best) || !consume(best->node)) continue;
    set.push_back(best);
    total_requests += best->total_requests;
  }
  return set;
}

Finding ConsolidationSearch::ForSeveral(DrainSimulator& simulator, NodeId seed) const {
  const std::vector<const Entry*> set = Gather(simulator, position_[seed]);
  if (set.size() < 2) return {};
  // The share of the price that is left, and the size.
  std::vector<std::pair<double, size_t>> prefixes;
  TotalRequests total_requests = set[0]->total_requests;
  double price = set[0]->price;
  for (size_t size = 2; size <= set.size(); ++size) {
    total_requests += set[size - 1]->total_requests;
    price += set[size - 1]->price;
    const double left = proposer_.Estimate(total_requests) / price;
    // Room on other nodes, or a smaller last node, can make a few better than their estimate.
    if (left <= 1 - MinSaving(model_) + kRounding || size <= kFewNodes)
      prefixes.emplace_back(left, size);
  }
  std::sort(prefixes.begin(), prefixes.end());
  // The smallest set is the likeliest to survive a replay, so it is always tried.
  if (prefixes.size() > kMostSetsTried) {
    std::swap(prefixes[kMostSetsTried - 1],
              *std::min_element(prefixes.begin() + kMostSetsTried - 1, prefixes.end(),
                                [](const auto& a, const auto& b) { return a.second < b.second; }));
    prefixes.resize(kMostSetsTried);
  }

  std::optional<Saving> best;
  for (const auto& [left, size] : prefixes) {
    if (best && 1 - left <= best->share) continue;
    std::vector<NodeId> nodes;
    for (size_t i = 0; i < size; ++i) nodes.push_back(set[i]->node);
    std::sort(nodes.begin(), nodes.end());
    const Finding found = Replace(simulator, nodes);
    if (found.saving && (!best || found.saving->share > best->share)) best = found.saving;
  }
  return {best};
}

}  // namespace plimsoll::autoscaler
