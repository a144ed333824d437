#include "autoscaler/scaleup/open_nodes.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "autoscaler/scaleup/colocation.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {

OpenNodes::OpenNodes(const PackingProblem& problem, bool best_fit,
                     std::vector<std::vector<PodId>>& waiting, Draft& draft)
    : problem_(problem),
      best_fit_(best_fit),
      waiting_(waiting),
      draft_(draft),
      progress_(waiting.size()) {
  for (DemandId id = 0; id < waiting.size(); ++id) {
    for (const SpreadRule& rule : problem.ShapeOf(id).spread) readers_[rule.counter].push_back(id);
    for (const CounterId counter : problem.ShapeOf(id).drawn_to) readers_[counter].push_back(id);
  }
}

void OpenNodes::Forget() { progress_.assign(waiting_.size(), {}); }

int64_t OpenNodes::Context(const Shape& shape) const {
  int64_t pods = 0;
  for (const SpreadRule& rule : shape.spread) pods += draft_.Counts(rule.counter).total();
  for (const CounterId counter : shape.drawn_to) pods += draft_.Counts(counter).total();
  return pods;
}

bool OpenNodes::FillNode(DemandId demand, NodeId node) {
  const Shape& shape = problem_.ShapeOf(demand);
  std::vector<PodId>& pods = waiting_[demand];
  // Whatever is bought, kube-scheduler begins a set on a registered node that has room for one pod.
  if (node >= draft_.registered_count() && !HasRoomForSet(draft_, problem_.demands[demand], node))
    return false;
  for (++steps_; !pods.empty() && Fits(draft_, shape, node); ++steps_) {
    draft_.Place(pods.back(), node);
    pods.pop_back();
  }
  return HasRoom(draft_, shape, node);
}

template <typename Visit>
NodeId OpenNodes::VisitOffers(const Shape& shape, NodeId from, Visit visit) const {
  const ClassSet& allowed = draft_.snapshot().class_sets[shape.allowed];
  for (; from < draft_.node_count(); from += kLanes) {
    for (Lanes lanes = WithResources(draft_, shape, from); lanes != 0; lanes &= lanes - 1) {
      const NodeId node = from + std::countr_zero(lanes);
      const bool offers = allowed.Has(draft_.ClassOf(node)) && !draft_.IsRemoved(node) &&
                          (node >= draft_.registered_count() || problem_.model.TakesPods(node));
      if (offers && !visit(node)) return node + 1;
    }
  }
  return draft_.node_count();
}

std::vector<NodeId> OpenNodes::WithRoom(const Shape& shape, NodeId from) const {
  std::vector<NodeId> nodes;
  VisitOffers(shape, from, [&](NodeId node) {
    nodes.push_back(node);
    return true;
  });
  return nodes;
}

bool OpenNodes::FillOne(DemandId demand) {
  const Shape& shape = problem_.ShapeOf(demand);
  const std::vector<PodId>& pods = waiting_[demand];
  if (pods.empty() || !problem_.demands[demand].takes_room) return false;
  const size_t before = pods.size();
  Progress& progress = progress_[demand];
  const auto visit = [&](NodeId node) {
    if (FillNode(demand, node) && shape.DependsOnOrder()) progress.blocked.push_back(node);
    return !pods.empty();
  };
  if (BeginsSet(draft_, problem_.demands[demand])) {
    // The scheduler prefers the emptiest node, so a set has its best chance.
    for (const NodeId node : WithRoom(shape, progress.next)) {
      if (BeginsSet(draft_, problem_.demands[demand]) &&
          HasRoomForSet(draft_, problem_.demands[demand], node))
        FillNode(demand, node);
    }
    if (pods.size() < before) FillAfter({demand});
  }
  if (best_fit_) {
    std::vector<std::pair<int64_t, NodeId>> by_leftover;
    for (const NodeId node : WithRoom(shape, std::exchange(progress.next, draft_.node_count()))) {
      const int64_t taken = std::min(RoomFor(draft_, shape, node), std::ssize(pods));
      const int64_t free = Bulk(draft_.Free(kCpuColumn)[node], draft_.Free(kMemoryColumn)[node]);
      by_leftover.emplace_back(free - taken * shape.Bulk(), node);
    }
    std::sort(by_leftover.begin(), by_leftover.end());
    for (const auto& [leftover, node] : by_leftover) visit(node);
  }
  if (!pods.empty()) progress.next = VisitOffers(shape, progress.next, visit);
  while (!pods.empty() && progress.blocked_at != Context(shape)) {
    progress.blocked_at = Context(shape);
    std::erase_if(progress.blocked, [&](NodeId node) {
      return !pods.empty() && (draft_.IsRemoved(node) || !FillNode(demand, node));
    });
  }
  return pods.size() < before;
}

void OpenNodes::Fill(const std::vector<DemandId>& demands) {
  std::vector<DemandId> placed;
  for (const DemandId demand : demands) {
    if (FillOne(demand)) placed.push_back(demand);
  }
  FillAfter(std::move(placed));
}

void OpenNodes::FillAfter(std::vector<DemandId> placed) {
  for (size_t i = 0; i < placed.size(); ++i) {
    for (const CounterId counter : problem_.ShapeOf(placed[i]).counted_by) {
      const auto readers = readers_.find(counter);
      if (readers == readers_.end()) continue;
      for (const DemandId reader : readers->second) {
        if (FillOne(reader)) placed.push_back(reader);
      }
    }
  }
}

}  // namespace plimsoll::autoscaler
