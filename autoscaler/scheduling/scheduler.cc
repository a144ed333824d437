#include "autoscaler/scheduling/scheduler.h"

#include <algorithm>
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

// Whether the RoomTable has every resource that the shape requests.
bool HasCommonRequests(const Shape& shape) {
  return std::all_of(shape.requests.begin(), shape.requests.end(),
                     [](const Request& request) { return request.column <= kPodsColumn; });
}

}  // namespace

Scheduler::Scheduler(const Snapshot& snapshot, const std::vector<NodeId>& nodes)
    : snapshot_(snapshot),
      takes_pods_(snapshot.nodes.size()),
      discouraged_(snapshot.nodes.size()),
      hosts_(snapshot.class_sets.size()),
      default_spread_(snapshot) {
  for (const NodeId node : nodes) {
    takes_pods_[node] = true;
    discouraged_[node] = IsDiscouraged(*snapshot.nodes[node].node) ? 1 : 0;
  }
}

Scheduler::Hosts Scheduler::HostsAllowedBy(const Draft& draft, ClassSetId allowed) const {
  Hosts hosts;
  hosts.lanes.resize(draft.room().blocks().size());
  for (uint32_t seat = 0; seat < draft.registered_count(); ++seat) {
    const NodeId node = draft.room().NodeAt(seat);
    if (!takes_pods_[node] || !snapshot_.class_sets[allowed].Has(draft.ClassOf(node))) continue;
    hosts.seats.push_back(seat);
    hosts.lanes[seat / kLanes] |= Lanes{1} << (seat % kLanes);
    hosts.any_discouraged = hosts.any_discouraged || discouraged_[node] != 0;
  }
  return hosts;
}

void Scheduler::ListAdded(const Draft& draft, const Shape& shape, absl::Span<const NodeId> added) {
  for (const NodeId node : added) {
    if (!Fits(draft, shape, node)) continue;
    const Snapshot::Row& row = draft.RowOf(node);
    const auto points = [&](ColumnId column, int64_t request) {
      return static_cast<float>(draft.Free(column)[node] - request) *
             RoomTable::PointsPerUnit(row, column);
    };
    float score = points(kCpuColumn, shape.cpu) + points(kMemoryColumn, shape.memory) +
                  static_cast<float>(draft.Free(kPodsColumn)[node]) * RoomBlock::kPointsPerFreeSlot;
    if (MindsTaints(shape.pod->spec, *row.node)) score -= kTaintWeight * kMaxScore;
    feasible_[count_] = node;
    scores_[count_++] = score;
  }
}

template <typename Passes>
void Scheduler::Keep(size_t first, Passes passes) {
  NodeId* nodes = feasible_.data();
  float* scores = scores_.data();
  size_t kept = first;
  for (size_t i = first, end = count_; i < end; ++i) {
    const NodeId node = nodes[i];
    nodes[kept] = node;
    scores[kept] = scores[i];
    kept += passes(node) ? 1 : 0;
  }
  count_ = kept;
}

// The filters that a scan leaves out, a rule at a time, for the nodes listed from `first` on.
// Agrees with OtherPodsAllow.
void Scheduler::Sift(const Draft& draft, const Shape& shape, size_t first, bool exact) {
  if (exact) Keep(first, [&](NodeId node) { return HasRoom(draft, shape, node); });
  const auto keep_up_to = [&](CounterId counter, int64_t most, bool needs_label) {
    const DomainId* domains = draft.Domains(snapshot_.topology.counters[counter].key).data();
    draft.Counts(counter).Read([&](auto count_in) {
      Keep(first, [&](NodeId node) {
        return domains[node] == kNone ? !needs_label : count_in(domains[node]) <= most;
      });
    });
  };
  for (const SpreadRule& rule : shape.spread)
    keep_up_to(rule.counter, MostPerDomain(draft, rule), /*needs_label=*/true);
  for (const CounterId counter : shape.repelled_by) keep_up_to(counter, 0, /*needs_label=*/false);
  if (!shape.drawn_to.empty())
    Keep(first, [&](NodeId node) { return AffinityAllows(draft, shape, node); });
  if (!shape.has_tokens) return;
  Keep(first,
       [&](NodeId node) { return PortOrVolumeConflict(draft, shape, node) == Filter::kPasses; });
}

// Goes once round the hosts, from one that depends on the pod, until it has found enough.
void Scheduler::Sample(const Draft& draft, PodId pod, const Hosts& hosts, bool exact) {
  const Shape& shape = snapshot_.ShapeOf(pod);
  constexpr float kAny = std::numeric_limits<float>::lowest();
  const Amounts request = {static_cast<float>(shape.cpu), static_cast<float>(shape.memory)};
  const Amounts least = {shape.cpu > 0 ? request.cpu : kAny,
                         shape.memory > 0 ? request.memory : kAny};
  RoomSearch search = {draft.room().blocks().data(), hosts.lanes.data(), least, request};

  const size_t size = hosts.seats.size();
  size_t next = (uint64_t{RoomTable::Scatter(pod)} * size) >> 32;
  const auto look_at = [&](size_t unseen, size_t enough) {
    while (unseen > 0 && count_ < enough) {
      const size_t end = std::min(next + unseen, size);
      search.next_seat = hosts.seats[next];
      search.end_seat = hosts.seats[end - 1] + 1;
      while (search.next_seat < search.end_seat && count_ < enough) {
        const size_t first = count_;
        count_ += ScanRoom(search, enough - count_, &feasible_[first], &scores_[first]);
        Sift(draft, shape, first, exact);
      }
      unseen -= end - next;
      next = end == size ? 0 : end;
    }
    count_ = std::min(count_, enough);
  };
  const size_t first = count_;
  look_at(std::min(size, kMostSeenOnceFound), first + kSampleSize);
  if (count_ == first && size > kMostSeenOnceFound) look_at(size - kMostSeenOnceFound, first + 1);

  for (size_t i = first; hosts.any_discouraged && i < count_; ++i) {
    const NodeId node = feasible_[i];
    if (discouraged_[node] != 0 && MindsTaints(shape.pod->spec, *draft.RowOf(node).node))
      scores_[i] -= kTaintWeight * kMaxScore;
  }
}

NodeId Scheduler::Best(const Draft& draft, PodId pod) {
  if (count_ <= 1) return count_ == 0 ? kNone : feasible_[0];
  const Shape& shape = snapshot_.ShapeOf(pod);
  const bool spreads = !shape.soft_spread.empty();
  if (spreads) MeasureSpread(draft, shape);
  if (spreads || default_spread_.Measure(draft, pod, {feasible_.data(), count_}, raw_.data()))
    AddSpreadShares(raw_.data(), count_, kSpreadWeight * kMaxScore, scores_.data());
  if (!shape.preferred_nodes.empty()) AddNodeAffinityScores(draft, shape);
  if (!shape.preferred_pods.empty()) AddPodAffinityScores(draft, shape);
  return feasible_[FirstHighest(scores_.data(), count_)];
}

void Scheduler::MeasureSpread(const Draft& draft, const Shape& shape) {
  std::fill_n(raw_.begin(), count_, 0);
  for (const SpreadRule& rule : shape.soft_spread) {
    const Topology::Counter& counter = snapshot_.topology.counters[rule.counter];
    const DomainId* domain_of = draft.Domains(counter.key).data();
    const size_t domains = std::min<size_t>(draft.DomainsIn(counter.scope), count_);
    const float weight = std::log(static_cast<float>(domains + 2));
    const auto slack = static_cast<float>(rule.max_skew - 1);
    draft.Counts(rule.counter).Read([&](auto count_in) {
      for (size_t i = 0; i < count_; ++i) {
        const DomainId domain = domain_of[feasible_[i]];
        raw_[i] +=
            domain == kNone ? kUnlabelled : static_cast<float>(count_in(domain)) * weight + slack;
      }
    });
  }
}

void Scheduler::AddNodeAffinityScores(const Draft& draft, const Shape& shape) {
  for (size_t i = 0; i < count_; ++i)
    raw_[i] = static_cast<float>(PreferenceFor(snapshot_, shape, draft.ClassOf(feasible_[i])));
  const float most = *std::max_element(raw_.data(), raw_.data() + count_);
  for (size_t i = 0; i < count_ && most > 0; ++i)
    scores_[i] += kAffinityWeight * kMaxScore * raw_[i] / most;
}

void Scheduler::AddPodAffinityScores(const Draft& draft, const Shape& shape) {
  std::fill_n(raw_.begin(), count_, 0);
  for (const auto& [counter, weight] : shape.preferred_pods) {
    const KeyId key = snapshot_.topology.counters[counter].key;
    for (size_t i = 0; i < count_; ++i) {
      const DomainId domain = draft.DomainOf(key, feasible_[i]);
      if (domain != kNone)
        raw_[i] += static_cast<float>(weight * draft.Counts(counter).Get(domain));
    }
  }
  const auto [least, most] = std::minmax_element(raw_.data(), raw_.data() + count_);
  for (size_t i = 0; i<count_&& * most> * least; ++i)
    scores_[i] += kAffinityWeight * kMaxScore * (raw_[i] - *least) / (*most - *least);
}

NodeId Scheduler::Choose(const Draft& draft, PodId pod, absl::Span<const NodeId> also) {
  const Shape& shape = snapshot_.ShapeOf(pod);
  std::unique_ptr<Hosts>& hosts = hosts_[shape.allowed];
  if (!hosts) hosts = std::make_unique<Hosts>(HostsAllowedBy(draft, shape.allowed));
  if (const size_t most = also.size() + kSampleSize + kLanes; feasible_.size() < most) {
    feasible_.resize(most);
    scores_.resize(most);
    raw_.resize(most);
  }
  const auto choose = [&](bool exact) {
    count_ = 0;
    ListAdded(draft, shape, also);
    Sample(draft, pod, *hosts, exact);
    return Best(draft, pod);
  };
  const NodeId node = choose(/*exact=*/!HasCommonRequests(shape) || shape.devices != kNone);
  // The table's amounts are rounded.
  return node == kNone || HasRoom(draft, shape, node) ? node : choose(/*exact=*/true);
}

}  // namespace plimsoll::autoscaler
