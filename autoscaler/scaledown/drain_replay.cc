#include "autoscaler/scaledown/drain_replay.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/filters.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Cause = PodsWithoutPlace::Cause;

bool SharesItsNode(const Snapshot& snapshot, const Shape& shape) {
  const Topology& topology = snapshot.topology;
  return shape.draws_itself && absl::c_any_of(shape.drawn_to, [&](CounterId id) {
           return topology.keys[topology.counters[id].key].is_hostname;
         });
}

bool BacklogDependsOnOrder(const DrainConstraints& constraints) {
  return absl::c_any_of(constraints.backlog, [&](const auto& pending) {
    return pending.second > 0 && constraints.model.snapshot->shapes[pending.first].DependsOnOrder();
  });
}

class DrainReplay {
 public:
  DrainReplay(const DrainConstraints& constraints, const Disruption& disruption,
              Scheduler& scheduler, Draft& draft)
      : constraints_(constraints),
        snapshot_(draft.snapshot()),
        disruption_(disruption),
        scheduler_(scheduler),
        draft_(draft) {}

  std::optional<PodsWithoutPlace> Run(const std::vector<TemplateId>& kinds,
                                      const std::vector<NodeId>& arrived, std::vector<PodId> pods) {
    arrived_ = arrived;
    for (const NodeId node : disruption_.remove) {
      while (!draft_.Arrivals(node).empty()) draft_.Unplace(draft_.Arrivals(node).back());
      draft_.Cordon(node, 1);
    }
    for (const TemplateId kind : kinds) added_.push_back(draft_.AddNode(kind));
    if (const PodId pod = FindSetAtRisk(pods); pod != kNone)
      return PodsWithoutPlace{{pod}, Cause::kSplitsSet};
    // A nomination holds a pod's room only against others of no higher priority.
    int32_t lowest = std::numeric_limits<int32_t>::max();
    for (const PodId pod : pods) lowest = std::min(lowest, snapshot_.ShapeOf(pod).priority);
    AdmitBacklog(/*above=*/lowest);

    while (!pods.empty()) {
      const size_t before = pods.size();
      EvictRound(pods);
      if (returned_ != kNone) return PodsWithoutPlace{{returned_}, Cause::kToleratesDrain};
      // Each further round lasts as long as a pod takes to get ready.
      if (pods.size() == before || (!pods.empty() && !waiting_.empty()))
        return PodsWithoutPlace{waiting_,
                                room_was_taken_ ? Cause::kBacklog : Cause::kWaitsForItsNode};
    }
    // What only the old nodes keep from a place gets one when they go, unless pending pods do too.
    const bool all_wait_for_node = absl::c_all_of(
        waiting_, [&](PodId pod) { return snapshot_.ShapeOf(pod).DependsOnOrder(); });
    if (waiting_.empty() ||
        (all_wait_for_node && !room_was_taken_ && !BacklogDependsOnOrder(constraints_)))
      return std::nullopt;
    return PodsWithoutPlace{waiting_, room_was_taken_ ? Cause::kBacklog : Cause::kNoRoom};
  }

 private:
  // Pods that must share a node follow the first of them, and no undoing brings that one back. So
  // they move only if all fit wherever it may land, which is a new node if nothing else fills that.
  PodId FindSetAtRisk(const std::vector<PodId>& pods) {
    const auto draws_expendable = [&](NodeId node) {
      return absl::c_any_of(snapshot_.Residents(node),
                            [&](PodId pod) { return !snapshot_.ShapeOf(pod).takes_room; });
    };
    if (!(added_.empty() && arrived_.empty()) &&
        absl::c_none_of(disruption_.remove, draws_expendable))
      return kNone;
    std::map<ShapeId, std::vector<PodId>> sets;
    for (const PodId pod : pods) {
      if (SharesItsNode(snapshot_, snapshot_.ShapeOf(pod)))
        sets[snapshot_.shape_of[pod]].push_back(pod);
    }
    for (const auto& [id, set] : sets) {
      if (set.size() > 1 && MayLandWithoutRoom(snapshot_.shapes[id], set)) return set.front();
    }
    return kNone;
  }

  bool MayLandWithoutRoom(const Shape& shape, const std::vector<PodId>& set) {
    const Fork fork(draft_);
    for (const PodId pod : set)
      draft_.Occupy(snapshot_.RunningShapeOf(pod), snapshot_.home_of[pod], -1);
    for (NodeId node = 0; node < draft_.registered_count(); ++node) {
      if (!constraints_.model.TakesPods(node) || !Fits(draft_, shape, node)) continue;
      for (const Request& request : shape.requests) {
        if (draft_.Free(request.column)[node] / std::ssize(set) < request.amount) return true;
      }
    }
    return false;
  }

  // A ReplicaSet's pod is back at once, and others only when the old one has stopped.
  void EvictRound(std::vector<PodId>& pods) {
    absl::flat_hash_map<PdbId, int64_t> down;
    for (const PodId pod : waiting_) MayEvict(pod, down);
    std::vector<PodId> slow;
    std::vector<PodId> later;
    bool any_prompt = false;
    for (const PodId pod : pods) {
      if (!MayEvict(pod, down)) {
        later.push_back(pod);
        continue;
      }
      draft_.Occupy(snapshot_.RunningShapeOf(pod), snapshot_.home_of[pod], -1);
      if (disruption_.order == Replacement::Order::kLaunchFirst &&
          !ReturnsAtOnce((*snapshot_.pods)[pod])) {
        slow.push_back(pod);
        continue;
      }
      any_prompt = true;
      if (!Schedule(pod)) waiting_.push_back(pod);
    }
    pods = std::move(later);
    if (any_prompt) AdmitBacklog();
    waiting_.insert(waiting_.end(), slow.begin(), slow.end());
    while (std::erase_if(waiting_, [&](PodId pod) { return Schedule(pod); }) > 0) {
    }
    AdmitBacklog();
  }

  // A pod that is not ready now may be by then.
  bool MayEvict(PodId pod, absl::flat_hash_map<PdbId, int64_t>& down) const {
    for (const PdbId pdb : constraints_.pdbs.Covering(pod)) {
      if (down[pdb] >= std::max<int64_t>(constraints_.pdbs.Allowed(pdb), 1)) return false;
      ++down[pdb];
    }
    return true;
  }

  bool Schedule(PodId pod) {
    NodeId node = kNone;
    {
      const Fork fork(draft_);
      if (ToleratesDrain(snapshot_.ShapeOf(pod).pod->spec)) {
        for (const NodeId old : disruption_.remove) draft_.Cordon(old, -1);
      }
      node = scheduler_.Choose(draft_, pod, added_);
    }
    if (node == kNone) return false;
    if (absl::c_linear_search(disruption_.remove, node)) returned_ = pod;
    draft_.Place(pod, node);
    return true;
  }

  void AdmitBacklog(int64_t above = std::numeric_limits<int64_t>::min()) {
    for (const NodeId node : added_.empty() ? arrived_ : added_) {
      for (const auto& [id, pods] : constraints_.backlog) {
        const Shape& shape = snapshot_.shapes[id];
        while (shape.priority > above && Fits(draft_, shape, node) && admitted_[id] < pods) {
          draft_.Occupy(id, node, 1);
          ++admitted_[id];
          room_was_taken_ = true;
        }
      }
    }
  }

  const DrainConstraints& constraints_;
  const Snapshot& snapshot_;
  const Disruption& disruption_;
  Scheduler& scheduler_;
  Draft& draft_;
  std::vector<NodeId> added_;
  std::vector<NodeId> arrived_;
  std::vector<PodId> waiting_;  // Evicted, and without a place so far.
  std::map<ShapeId, int64_t> admitted_;
  PodId returned_ = kNone;
  bool room_was_taken_ = false;
};

bool WouldDrawBacklog(const DrainConstraints& constraints, const Disruption& disruption) {
  const Snapshot& snapshot = *constraints.model.snapshot;
  return absl::c_any_of(constraints.backlog, [&](const auto& pending) {
    const Shape& shape = snapshot.shapes[pending.first];
    return ToleratesDrain(shape.pod->spec) && absl::c_any_of(disruption.remove, [&](NodeId node) {
             return CouldEverTake(snapshot, node, shape);
           });
  });
}

}  // namespace

bool ToleratesDrain(const kube::PodSpec& spec) {
  if (spec.tolerations.empty()) return false;
  const auto tolerates = [&](std::string_view key) {
    return absl::c_any_of(spec.tolerations, [&](const kube::Toleration& t) {
      return t.op == kube::Toleration::Operator::kExists && (t.key.empty() || t.key == key) &&
             t.effect.value_or(kube::Taint::Effect::kNoSchedule) ==
                 kube::Taint::Effect::kNoSchedule;
    });
  };
  return tolerates(kube::kDeletionTaint) && tolerates(kube::kUnschedulableTaint);
}

std::vector<std::pair<ShapeId, int64_t>> BacklogOf(const ClusterModel& model, const Draft& draft) {
  std::map<ShapeId, int64_t> pods;
  for (const PodId pod : model.snapshot->pending) {
    const Shape& shape = model.snapshot->ShapeOf(pod);
    const bool waits = draft.PlaceOf(pod) == kNone && shape.NeedsNewPlace();
    // Any that tolerates a drain would undo it, though it is expendable or has a node to come.
    if (waits || ToleratesDrain(shape.pod->spec))
      pods[model.snapshot->shape_of[pod]] += waits ? 1 : 0;
  }
  return {pods.begin(), pods.end()};
}

std::optional<PodsWithoutPlace> ReplayDrain(const DrainConstraints& constraints,
                                            const Disruption& disruption,
                                            const std::vector<TemplateId>& kinds,
                                            const std::vector<NodeId>& arrived,
                                            std::vector<PodId> pods, Scheduler& scheduler,
                                            Draft& draft) {
  const Snapshot& snapshot = draft.snapshot();
  const bool adds = !kinds.empty() || !arrived.empty();
  const bool launches = adds && disruption.order == Replacement::Order::kLaunchFirst;
  const bool is_saving = !kinds.empty() && !kube::IsRoll(disruption.reason);
  bool matters = adds && !constraints.backlog.empty();
  if (!pods.empty() && WouldDrawBacklog(constraints, disruption))
    return PodsWithoutPlace{{pods.front()}, Cause::kTolerantBacklog};
  // Pods would be down for a saving, while the limit's room went to those that are pending.
  const auto waits = [](const auto& pending) { return pending.second > 0; };
  if (is_saving && !launches && !pods.empty() && absl::c_any_of(constraints.backlog, waits))
    return PodsWithoutPlace{{pods.front()}, Cause::kBacklog};
  bool any_paced = false;
  bool any_depends_on_order = false;
  for (const PodId pod : pods) {
    const Shape& shape = snapshot.ShapeOf(pod);
    const bool tolerates = ToleratesDrain(shape.pod->spec);
    // Only a new node of the same size is likely to draw it more than one that is being emptied.
    if (tolerates && (!launches || is_saving))
      return PodsWithoutPlace{{pod}, Cause::kToleratesDrain};
    const bool paced = !constraints.pdbs.Covering(pod).empty();
    any_paced |= paced;
    any_depends_on_order |= shape.DependsOnOrder();
    matters = matters || tolerates || shape.shares_devices || SharesItsNode(snapshot, shape) ||
              (any_paced && any_depends_on_order) ||
              (launches && (paced || !ReturnsAtOnce((*snapshot.pods)[pod])));
  }
  if (!matters && !(any_depends_on_order && BacklogDependsOnOrder(constraints)))
    return std::nullopt;
  for (const PodId pod : pods) __builtin_prefetch(&(*snapshot.pods)[pod].meta.controller);
  SortByRank(snapshot, adds ? EvictionOrder::kLargestFirst : EvictionOrder::kSmallestFirst, pods);
  const Fork fork(draft);
  return DrainReplay(constraints, disruption, scheduler, draft)
      .Run(kinds, arrived, std::move(pods));
}

}  // namespace plimsoll::autoscaler
