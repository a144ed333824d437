#include "autoscaler/scheduling/scheduler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/node_classes.h"

namespace plimsoll::autoscaler {
namespace {

// kube-scheduler stops looking once it has enough feasible nodes, which is never fewer than this.
constexpr size_t kSampleSize = 100;
// In a full cluster that would mean looking at every node, and the best of a few is no luckier.
constexpr size_t kMostSeenOnceFound = 400;
constexpr float kMaxScore = 100;
constexpr float kSpreadWeight = 2;
constexpr float kTaintWeight = 3;
// Pods that request nothing still favour the emptier node.
constexpr float kPointsPerFreeSlot = 1e-3F;

bool IsSoft(const kube::Taint& taint) {
  return taint.effect == kube::Taint::Effect::kPreferNoSchedule;
}

bool MindsTaints(const kube::PodSpec& spec, const kube::Node& node) {
  return std::any_of(node.taints.begin(), node.taints.end(), [&](const kube::Taint& taint) {
    return IsSoft(taint) && !Tolerates(spec.tolerations, taint);
  });
}

uint32_t Scatter(uint32_t id) { return id * 0x9E3779B1U; }

}  // namespace

Scheduler::Scheduler(const Snapshot& snapshot, std::vector<NodeId> nodes)
    : snapshot_(snapshot), nodes_(std::move(nodes)) {
  // Names sort by group, and a sample must have every zone in it.
  std::sort(nodes_.begin(), nodes_.end(),
            [](NodeId a, NodeId b) { return Scatter(a) < Scatter(b); });
}

Scheduler::Host Scheduler::HostOf(const Snapshot::Row& row, NodeId node) {
  const auto per_unit = [&](ColumnId column) {
    return kMaxScore / 2 / static_cast<float>(std::max<int64_t>(row.allocatable[column], 1));
  };
  return {node, per_unit(kCpuColumn), per_unit(kMemoryColumn),
          std::any_of(row.node->taints.begin(), row.node->taints.end(), IsSoft)};
}

const std::vector<Scheduler::Host>& Scheduler::HostsAllowedBy(ClassSetId allowed) {
  const auto [entry, added] = hosts_.try_emplace(allowed);
  if (added) {
    for (const NodeId node : nodes_) {
      const Snapshot::Row& row = snapshot_.nodes[node];
      if (snapshot_.class_sets[allowed].Has(row.node_class))
        entry->second.push_back(HostOf(row, node));
    }
  }
  return entry->second;
}

void Scheduler::Sample(const Draft& draft, PodId pod) {
  const Shape& shape = snapshot_.ShapeOf(pod);
  const std::vector<Host>& hosts = HostsAllowedBy(shape.allowed);
  const int64_t* cpu = draft.Free(kCpuColumn).data();
  const int64_t* memory = draft.Free(kMemoryColumn).data();
  const int64_t* slots = draft.Free(kPodsColumn).data();
  constexpr int64_t kAny = std::numeric_limits<int64_t>::min();
  const int64_t least_cpu = shape.cpu > 0 ? shape.cpu : kAny;
  const int64_t least_memory = shape.memory > 0 ? shape.memory : kAny;
  const size_t common_requests = 1 + (shape.cpu > 0 ? 1 : 0) + (shape.memory > 0 ? 1 : 0);
  const bool plain =
      shape.requests.size() == common_requests && !shape.has_tokens && !shape.HasTopology();

  size_t next = (uint64_t{Scatter(pod)} * hosts.size()) >> 32;
  for (size_t seen = 0; seen < hosts.size() && feasible_.size() < kSampleSize; ++seen) {
    if (seen >= kMostSeenOnceFound && !feasible_.empty()) break;
    const Host& host = hosts[next];
    next = next + 1 == hosts.size() ? 0 : next + 1;
    const NodeId node = host.node;
    if (draft.IsRemoved(node) || cpu[node] < least_cpu || memory[node] < least_memory ||
        slots[node] < 1)
      continue;
    if (plain || Fits(draft, shape, node)) feasible_.push_back(host);
  }
}

void Scheduler::AddSpreadScores(const Draft& draft, const Shape& shape) {
  constexpr float kUnlabelled = std::numeric_limits<float>::infinity();
  crowding_.assign(feasible_.size(), 0);
  for (const SpreadRule& rule : shape.soft_spread) {
    const Topology::Counter& counter = snapshot_.topology.counters[rule.counter];
    const DomainCounts& counts = draft.Counts(rule.counter);
    const size_t domains = std::min<size_t>(draft.DomainsIn(counter.scope), feasible_.size());
    const float weight = std::log(static_cast<float>(domains + 2));
    for (size_t i = 0; i < feasible_.size(); ++i) {
      const DomainId domain = draft.DomainOf(counter.key, feasible_[i].node);
      crowding_[i] += domain == kNone ? kUnlabelled
                                      : static_cast<float>(counts.Get(domain)) * weight +
                                            static_cast<float>(rule.max_skew - 1);
    }
  }
  float least = kUnlabelled;
  float most = 0;
  for (const float crowding : crowding_) {
    least = std::min(least, crowding);
    if (crowding != kUnlabelled) most = std::max(most, crowding);
  }
  for (size_t i = 0; i < feasible_.size(); ++i) {
    if (crowding_[i] == kUnlabelled) continue;
    const float share = most == 0 ? 1 : (most + least - crowding_[i]) / most;
    scores_[i] += kSpreadWeight * kMaxScore * share;
  }
}

NodeId Scheduler::Choose(const Draft& draft, PodId pod, absl::Span<const NodeId> also) {
  const Shape& shape = snapshot_.ShapeOf(pod);
  feasible_.clear();
  for (const NodeId node : also) {
    if (Fits(draft, shape, node)) feasible_.push_back(HostOf(draft.RowOf(node), node));
  }
  Sample(draft, pod);
  if (feasible_.empty()) return kNone;

  const int64_t* cpu = draft.Free(kCpuColumn).data();
  const int64_t* memory = draft.Free(kMemoryColumn).data();
  const int64_t* slots = draft.Free(kPodsColumn).data();
  scores_.resize(feasible_.size());
  for (size_t i = 0; i < feasible_.size(); ++i) {
    const Host& host = feasible_[i];
    scores_[i] = static_cast<float>(cpu[host.node] - shape.cpu) * host.per_cpu +
                 static_cast<float>(memory[host.node] - shape.memory) * host.per_byte +
                 static_cast<float>(slots[host.node]) * kPointsPerFreeSlot;
    if (host.discouraged && MindsTaints(shape.pod->spec, *draft.RowOf(host.node).node))
      scores_[i] -= kTaintWeight * kMaxScore;
  }
  if (!shape.soft_spread.empty()) AddSpreadScores(draft, shape);
  return feasible_[std::max_element(scores_.begin(), scores_.end()) - scores_.begin()].node;
}

}  // namespace plimsoll::autoscaler
