#include "autoscaler/scheduling/scheduler.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/node_classes.h"

namespace plimsoll::autoscaler {
namespace {

// kube-scheduler stops looking once it has enough feasible nodes, which is never fewer than this.
constexpr size_t kSampleSize = 100;
// In a full cluster that would mean looking at every node, and the best of a few is no luckier.
constexpr size_t kMostSeenOnceFound = 400;
constexpr float kMaxScore = RoomTable::kMaxScore;
constexpr float kSpreadWeight = 2;
constexpr float kAffinityWeight = 2;
constexpr float kTaintWeight = 3;
constexpr float kUnlabelled = std::numeric_limits<float>::infinity();

bool IsSoft(const kube::Taint& taint) {
  return taint.effect == kube::Taint::Effect::kPreferNoSchedule;
}

bool MindsTaints(const kube::PodSpec& spec, const kube::Node& node) {
  return std::any_of(node.taints.begin(), node.taints.end(), [&](const kube::Taint& taint) {
    return IsSoft(taint) && !Tolerates(spec.tolerations, taint);
  });
}

bool IsDiscouraged(const kube::Node& node) {
  return std::any_of(node.taints.begin(), node.taints.end(), IsSoft);
}

Lanes FirstLanes(Lanes lanes, size_t count) {
  if (count >= kLanes) return lanes;
  Lanes rest = lanes;
  for (; count > 0 && rest != 0; --count) rest &= rest - 1;
  return lanes ^ rest;
}

template <typename Passes>
Lanes Keep(Lanes lanes, const NodeId* nodes, Passes passes) {
  Lanes kept = 0;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    kept |= Lanes{passes(nodes[lane])} << lane;
  }
  return kept;
}

// Whether the RoomTable has every resource that the shape requests.
bool HasCommonRequests(const Shape& shape) {
  return std::all_of(shape.requests.begin(), shape.requests.end(),
                     [](const Request& request) { return request.column <= kPodsColumn; });
}

// The filters that look at other pods, a rule at a time. Agrees with OtherPodsAllow.
Lanes AllowedByOtherPods(const Draft& draft, const Shape& shape, const NodeId* nodes, Lanes lanes) {
  const Topology& topology = draft.snapshot().topology;
  for (const SpreadRule& rule : shape.spread) {
    const DomainId* domains = draft.Domains(topology.counters[rule.counter].key).data();
    const DomainCounts& counts = draft.Counts(rule.counter);
    const int64_t most = MostPerDomain(draft, rule);
    lanes = Keep(lanes, nodes, [&](NodeId node) {
      return domains[node] != kNone && counts.Get(domains[node]) <= most;
    });
  }
  if (!shape.repelled_by.empty() || !shape.drawn_to.empty())
    lanes = Keep(lanes, nodes, [&](NodeId node) { return AffinityAllows(draft, shape, node); });
  if (!shape.has_tokens) return lanes;
  return Keep(lanes, nodes, [&](NodeId node) {
    return PortOrVolumeConflict(draft, shape, node) == Filter::kPasses;
  });
}

}  // namespace

Scheduler::Scheduler(const Snapshot& snapshot, const std::vector<NodeId>& nodes)
    : snapshot_(snapshot),
      takes_pods_(snapshot.nodes.size()),
      discouraged_(snapshot.nodes.size()),
      default_spread_(snapshot),
      room_scores_(std::min(kSampleSize + 1, snapshot.nodes.size() / kLanes + 3) * kLanes) {
  for (const NodeId node : nodes) {
    takes_pods_[node] = true;
    discouraged_[node] = IsDiscouraged(*snapshot.nodes[node].node) ? 1 : 0;
  }
}

const Scheduler::Hosts& Scheduler::HostsAllowedBy(const Draft& draft, ClassSetId allowed) {
  const auto [entry, added] = hosts_.try_emplace(allowed);
  Hosts& hosts = entry->second;
  if (!added) return hosts;
  const std::vector<NodeId>& nodes = draft.room().nodes_by_seat();
  hosts.lanes.resize(draft.room().blocks().size());
  for (uint32_t seat = 0; seat < nodes.size(); ++seat) {
    const NodeId node = nodes[seat];
    if (!takes_pods_[node] || !snapshot_.class_sets[allowed].Has(draft.ClassOf(node))) continue;
    hosts.seats.push_back(seat);
    hosts.lanes[seat / kLanes] |= Lanes{1} << (seat % kLanes);
    hosts.any_discouraged = hosts.any_discouraged || discouraged_[node] != 0;
  }
  return hosts;
}

// Goes once round the hosts, from one that depends on the pod, until it has found enough.
template <typename Sift>
void Scheduler::Sample(const Draft& draft, PodId pod, const Hosts& hosts, Sift sift) {
  finds_.clear();
  if (hosts.seats.empty()) return;
  const Shape& shape = snapshot_.ShapeOf(pod);
  constexpr float kAny = std::numeric_limits<float>::lowest();
  const Amounts request = {static_cast<float>(shape.cpu), static_cast<float>(shape.memory)};
  const Amounts least = {shape.cpu > 0 ? request.cpu : kAny,
                         shape.memory > 0 ? request.memory : kAny};

  const uint32_t start =
      hosts.seats[(uint64_t{RoomTable::Scatter(pod)} * hosts.seats.size()) >> 32];
  const Lanes from_start = ~Lanes{0} << (start % kLanes);
  const size_t blocks = hosts.lanes.size();
  size_t seen = 0;
  size_t found = 0;
  for (size_t step = 0, block = start / kLanes; step <= blocks && found < kSampleSize;
       ++step, block = block + 1 == blocks ? 0 : block + 1) {
    Lanes looked_at = hosts.lanes[block];
    if (step == 0) looked_at &= from_start;
    if (step == blocks) looked_at &= ~from_start;
    if (looked_at == 0) continue;
    if (seen >= kMostSeenOnceFound && found > 0) break;

    const NodeId* nodes = &draft.room().nodes_by_seat()[block * kLanes];
    float* scores = &room_scores_[finds_.size() * kLanes];
    Lanes lanes =
        sift(nodes, looked_at & ScanRoom(draft.room().blocks()[block], least, request, scores));
    const size_t may_see = kMostSeenOnceFound - std::min(seen, kMostSeenOnceFound);
    seen += std::popcount(looked_at);
    if (seen > kMostSeenOnceFound) {
      const Lanes in_time = lanes & FirstLanes(looked_at, may_see);
      lanes = found > 0 || in_time != 0 ? in_time : FirstLanes(lanes, 1);
    }
    lanes = FirstLanes(lanes, kSampleSize - found);
    found += std::popcount(lanes);
    if (lanes != 0) finds_.push_back({nodes, lanes, scores});
  }
}

NodeId Scheduler::BestByRoom() const {
  NodeId best = kNone;
  float best_score = 0;
  for (const Find& find : finds_) {
    const size_t lane = BestLane(find.scores, find.lanes);
    if (best != kNone && find.scores[lane] <= best_score) continue;
    best = find.nodes[lane];
    best_score = find.scores[lane];
  }
  return best;
}

NodeId Scheduler::BestByAllScores(const Draft& draft, PodId pod, absl::Span<const NodeId> also) {
  const Shape& shape = snapshot_.ShapeOf(pod);
  feasible_.resize(also.size() + kSampleSize);
  scores_.resize(feasible_.size());
  size_t count = 0;
  const auto add = [&](NodeId node, float score, bool discouraged) {
    if (discouraged && MindsTaints(shape.pod->spec, *draft.RowOf(node).node))
      score -= kTaintWeight * kMaxScore;
    feasible_[count] = node;
    scores_[count++] = score;
  };
  for (const NodeId node : also) {
    if (!Fits(draft, shape, node)) continue;
    const auto points = [&](ColumnId column, int64_t request) {
      return static_cast<float>(draft.Free(column)[node] - request) *
             RoomTable::PointsPerUnit(draft.RowOf(node), column);
    };
    add(node,
        points(kCpuColumn, shape.cpu) + points(kMemoryColumn, shape.memory) +
            static_cast<float>(draft.Free(kPodsColumn)[node]) * RoomBlock::kPointsPerFreeSlot,
        IsDiscouraged(*draft.RowOf(node).node));
  }
  for (const Find& find : finds_) {
    for (Lanes lanes = find.lanes; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      add(find.nodes[lane], find.scores[lane], discouraged_[find.nodes[lane]] != 0);
    }
  }
  if (count == 0) return kNone;
  feasible_.resize(count);
  scores_.resize(count);
  if (!shape.soft_spread.empty()) {
    MeasureSpread(draft, shape);
    AddSpreadScores();
  } else if (default_spread_.AppliesTo(pod)) {
    default_spread_.Measure(draft, pod, feasible_, raw_);
    AddSpreadScores();
  }
  if (!shape.preferred_nodes.empty()) AddNodeAffinityScores(draft, shape);
  if (!shape.preferred_pods.empty()) AddPodAffinityScores(draft, shape);
  return feasible_[std::max_element(scores_.begin(), scores_.end()) - scores_.begin()];
}

void Scheduler::MeasureSpread(const Draft& draft, const Shape& shape) {
  const size_t count = feasible_.size();
  raw_.assign(count, 0);
  for (const SpreadRule& rule : shape.soft_spread) {
    const Topology::Counter& counter = snapshot_.topology.counters[rule.counter];
    const DomainId* domain_of = draft.Domains(counter.key).data();
    const DomainCounts& counts = draft.Counts(rule.counter);
    const size_t domains = std::min<size_t>(draft.DomainsIn(counter.scope), count);
    const float weight = std::log(static_cast<float>(domains + 2));
    const auto slack = static_cast<float>(rule.max_skew - 1);
    for (size_t i = 0; i < count; ++i) {
      const DomainId domain = domain_of[feasible_[i]];
      raw_[i] +=
          domain == kNone ? kUnlabelled : static_cast<float>(counts.Get(domain)) * weight + slack;
    }
  }
}

void Scheduler::AddSpreadScores() {
  const size_t count = feasible_.size();
  float least = kUnlabelled;
  float most = 0;
  for (const float crowding : raw_) {
    least = std::min(least, crowding);
    if (crowding != kUnlabelled) most = std::max(most, crowding);
  }
  for (size_t i = 0; i < count; ++i) {
    if (raw_[i] == kUnlabelled) continue;
    const float share = most == 0 ? 1 : (most + least - raw_[i]) / most;
    scores_[i] += kSpreadWeight * kMaxScore * share;
  }
}

void Scheduler::AddNodeAffinityScores(const Draft& draft, const Shape& shape) {
  raw_.clear();
  for (const NodeId node : feasible_)
    raw_.push_back(static_cast<float>(PreferenceFor(snapshot_, shape, draft.ClassOf(node))));
  const float most = *std::max_element(raw_.begin(), raw_.end());
  for (size_t i = 0; i < raw_.size() && most > 0; ++i)
    scores_[i] += kAffinityWeight * kMaxScore * raw_[i] / most;
}

void Scheduler::AddPodAffinityScores(const Draft& draft, const Shape& shape) {
  raw_.assign(feasible_.size(), 0);
  for (const auto& [counter, weight] : shape.preferred_pods) {
    const KeyId key = snapshot_.topology.counters[counter].key;
    for (size_t i = 0; i < raw_.size(); ++i) {
      const DomainId domain = draft.DomainOf(key, feasible_[i]);
      if (domain != kNone)
        raw_[i] += static_cast<float>(weight * draft.Counts(counter).Get(domain));
    }
  }
  const auto [least, most] = std::minmax_element(raw_.begin(), raw_.end());
  for (size_t i = 0; i < raw_.size() && *most > *least; ++i)
    scores_[i] += kAffinityWeight * kMaxScore * (raw_[i] - *least) / (*most - *least);
}

NodeId Scheduler::Choose(const Draft& draft, PodId pod, absl::Span<const NodeId> also) {
  const Shape& shape = snapshot_.ShapeOf(pod);
  const Hosts& hosts = HostsAllowedBy(draft, shape.allowed);
  const bool room_decides = also.empty() && shape.soft_spread.empty() && !hosts.any_discouraged &&
                            shape.preferred_nodes.empty() && shape.preferred_pods.empty() &&
                            !default_spread_.AppliesTo(pod);
  const auto choose = [&](bool exact) {
    Sample(draft, pod, hosts, [&](const NodeId* nodes, Lanes lanes) {
      if (exact)
        lanes = Keep(lanes, nodes, [&](NodeId node) { return HasRoom(draft, shape, node); });
      return AllowedByOtherPods(draft, shape, nodes, lanes);
    });
    return room_decides ? BestByRoom() : BestByAllScores(draft, pod, also);
  };
  const NodeId node = choose(/*exact=*/!HasCommonRequests(shape) || shape.devices != kNone);
  // The table's amounts are rounded.
  return node == kNone || HasRoom(draft, shape, node) ? node : choose(/*exact=*/true);
}

}  // namespace plimsoll::autoscaler
