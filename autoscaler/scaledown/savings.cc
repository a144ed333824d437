#include "autoscaler/scaledown/savings.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "autoscaler/groups/node_traits.h"
#include "autoscaler/scene/prices.h"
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
double MinSaving(const Scene& scene) { return std::max(0.0, scene.options.replace.min_saving); }

// The least share of their price that a swap of these nodes must save.
double LeastShare(const Rules& rules, const std::vector<NodeId>& nodes) {
  double share = MinSaving(rules.scene);
  for (const NodeId node : nodes) {
    const std::optional<absl::Time>& created = rules.scene.NodeOf(node).meta.created;
    if (!created || rules.overlap <= absl::ZeroDuration()) continue;
    const absl::Duration age = std::max(rules.scene.state.now - *created, absl::ZeroDuration());
    share = std::max(share, absl::FDivDuration(rules.overlap, age + rules.overlap));
  }
  return share;
}

// Cheapest first. Among equals, pods are likelier to fit in the zones that they came from.
void Rank(const Scene& scene, const std::vector<NodeId>& old, std::vector<Cover>& covers) {
  const auto key = [&](const Cover& cover) {
    const auto zones_left = std::count_if(old.begin(), old.end(), [&](NodeId node) {
      return std::none_of(cover.nodes.begin(), cover.nodes.end(), [&](GroupId group) {
        return ZoneOf(scene.groups[group].spec->node_template->meta.labels) ==
               ZoneOf(scene.NodeOf(node).meta.labels);
      });
    });
    return std::pair(cover.nodes.size(), zones_left);
  };
  std::sort(covers.begin(), covers.end(), [](const Cover& a, const Cover& b) {
    return std::tie(a.price, a.nodes) < std::tie(b.price, b.nodes);
  });
  covers.erase(std::unique(covers.begin(), covers.end(),
                           [](const Cover& a, const Cover& b) { return a.nodes == b.nodes; }),
               covers.end());
  std::stable_sort(covers.begin(), covers.end(), [&](const Cover& a, const Cover& b) {
    return a.price != b.price ? a.price < b.price : key(a) < key(b);
  });
}

}  // namespace

bool LeavesNodeEmpty(const Draft& draft, const Swap& swap) {
  for (NodeId i = 1; i <= swap.add.size(); ++i) {
    if (draft.Arrivals(draft.node_count() - i).empty()) return true;
  }
  return false;
}

SavingFinder::SavingFinder(const std::vector<NodeId>& nodes, Mover& mover)
    : scene_(mover.rules().scene),
      covers_(scene_, mover.draft()),
      coming_end_(mover.draft().node_count()),
      position_(scene_.group_of.size()) {
  for (const NodeId node : nodes) {
    std::vector<PodId> pods;
    mover.AppendDisplaced(node, pods);
    entries_.push_back(
        {node, scene_.node_prices[node].per_hour, covers_.CargoOf(pods, EligibilityFor({node}))});
  }
  const auto key = [&](const Entry& entry) {
    return std::tuple(ZoneOf(scene_.NodeOf(entry.node).meta.labels),
                      entry.cargo.amounts[kCpuColumn] / entry.price, entry.node);
  };
  std::sort(entries_.begin(), entries_.end(), [&](const Entry& a, const Entry& b) {
    return a.cargo.groups != b.cargo.groups ? a.cargo.groups < b.cargo.groups : key(a) < key(b);
  });
  for (size_t i = 0; i < entries_.size(); ++i) position_[entries_[i].node] = i;
}

// Where rank comes before price, a saving must not move pods to a lower one. Nor may an estimate
// be the reason to give up a node whose price is known.
Eligibility SavingFinder::EligibilityFor(const std::vector<NodeId>& nodes) const {
  Eligibility eligibility;
  const bool ranked = ChoosesByRankFirst(scene_.options.scale_up);
  for (const NodeId node : nodes) {
    eligibility.known_price |= scene_.node_prices[node].known;
    if (ranked) {
      eligibility.least_rank =
          std::max(eligibility.least_rank, scene_.groups[scene_.group_of[node]].rank);
    }
  }
  return eligibility;
}

bool SavingFinder::FitOnComingNodes(Draft& draft, const std::vector<PodId>& pods) const {
  const Fork fork(draft);
  return std::all_of(pods.begin(), pods.end(), [&](PodId pod) {
    for (NodeId node = draft.registered_count(); node < coming_end_; ++node) {
      if (!Fits(draft, scene_.snapshot->ShapeOf(pod), node)) continue;
      draft.Occupy(scene_.snapshot->shape_of[pod], node, 1);
      return true;
    }
    return false;
  });
}

Finding SavingFinder::Replace(Mover& mover, const std::vector<NodeId>& nodes) const {
  const Eligibility eligibility = EligibilityFor(nodes);
  double price = 0;
  std::vector<PodId> pods;
  for (const NodeId node : nodes) {
    // Beside a known price, an estimate counts for nothing.
    if (scene_.node_prices[node].known == eligibility.known_price)
      price += scene_.node_prices[node].per_hour;
    mover.AppendDisplaced(node, pods);
  }
  const double most =
      price * (1 - std::max(LeastShare(mover.rules(), nodes) - kRounding, kRounding));

  std::vector<Cover> covers;
  Swap swap = {nodes};
  const size_t most_replays =
      std::clamp<size_t>(kMostPodsReplayed / (pods.size() + 1), 2, kMostReplays);
  if (scene_.options.scale_down.enabled && nodes.size() <= kFewNodes) {
    const Fork fork(mover.draft());
    const std::optional<Snag> snag = mover.Make(swap);
    if (!snag) return {Saving{swap, 1}};
    if (std::holds_alternative<Overdraft>(*snag)) return {.obstacle = snag};
    if (const auto* stranded = std::get_if<Stranded>(&*snag)) {
      // A later plan can remove them for nothing, and would then remove what was bought now.
      if (FitOnComingNodes(mover.draft(), stranded->pods)) return {};
      covers_.Propose(stranded->pods, eligibility, most, covers);
    }
  }
  // Covers for the stranded pods alone may all fail, as the scheduler fills them with others first.
  // So those for all the pods get their own share of the replays.
  std::vector<Cover> whole;
  covers_.Propose(std::move(pods), eligibility, most, whole);

  std::optional<Saving> best;
  std::optional<Snag> obstacle;
  for (std::vector<Cover>* list : {&whole, &covers}) {
    Rank(scene_, nodes, *list);
    size_t replays = 0;
    for (const Cover& cover : *list) {
      const double share = 1 - cover.price / price;
      if (replays == most_replays || (best && share <= best->share)) break;
      swap.add = cover.nodes;
      const Fork fork(mover.draft());
      const std::optional<Snag> snag = mover.Make(swap);
      if (!snag && !LeavesNodeEmpty(mover.draft(), swap)) best = Saving{swap, share};
      if (!snag || std::holds_alternative<Stranded>(*snag)) {
        ++replays;
      } else if (!obstacle) {
        obstacle = snag;
      }
    }
  }
  return {best, obstacle};
}

Finding SavingFinder::ForOne(Mover& mover, NodeId node) const { return Replace(mover, {node}); }

// The seed, then partners one by one: of the next few that budgets allow, the one that saves most.
std::vector<const SavingFinder::Entry*> SavingFinder::Gather(Mover& mover, size_t seed) const {
  Draft& draft = mover.draft();
  const Fork fork(draft);
  const auto spend = [&](NodeId node) {
    Fork spending(draft);
    const bool allowed = !mover.rules().budgets.Spend(draft, node, Pace::kOneByOne);
    if (allowed) spending.Commit();
    return allowed;
  };
  if (!spend(entries_[seed].node)) return {};

  std::vector<const Entry*> set = {&entries_[seed]};
  Cargo cargo = entries_[seed].cargo;
  Cargo joined;
  std::vector<const Entry*> in_view;
  size_t seen = 1;
  while (set.size() < kMostOldNodes &&
         (set.size() < kFewNodes || cargo.amounts[kPodsColumn] < kMostPodsInSet)) {
    for (; in_view.size() < kPartnersInView && seen < std::min(entries_.size(), kMostPartnersSeen);
         ++seen) {
      const Entry& entry = entries_[(seed + seen) % entries_.size()];
      if (!draft.IsRemoved(entry.node)) in_view.push_back(&entry);
    }
    if (in_view.empty()) break;
    const Entry* best = nullptr;
    double best_gain = 0;
    std::erase_if(in_view, [&](const Entry* entry) {
      (joined = cargo) += entry->cargo;
      if (joined.groups.empty()) return true;
      const double gain = entry->price - covers_.Estimate(joined);
      if (best == nullptr || gain > best_gain) std::tie(best, best_gain) = std::pair(entry, gain);
      return false;
    });
    if (best == nullptr) continue;
    std::erase(in_view, best);
    if (!spend(best->node)) continue;
    set.push_back(best);
    cargo += best->cargo;
  }
  return set;
}

Finding SavingFinder::ForSeveral(Mover& mover, NodeId seed) const {
  const std::vector<const Entry*> set = Gather(mover, position_[seed]);
  if (set.size() < 2) return {};
  // The share of the price that is left, and the size.
  std::vector<std::pair<double, size_t>> prefixes;
  Cargo cargo = set[0]->cargo;
  double price = set[0]->price;
  for (size_t size = 2; size <= set.size(); ++size) {
    cargo += set[size - 1]->cargo;
    price += set[size - 1]->price;
    const double left = covers_.Estimate(cargo) / price;
    // Room on other nodes, or a smaller last node, can make a few better than their estimate.
    if (left <= 1 - MinSaving(scene_) + kRounding || size <= kFewNodes)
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
    std::optional<Saving> saving = Replace(mover, nodes).saving;
    if (saving && (!best || saving->share > best->share)) best = std::move(saving);
  }
  return {best};
}

}  // namespace plimsoll::autoscaler
