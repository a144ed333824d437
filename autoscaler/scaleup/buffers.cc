#include "autoscaler/scaleup/buffers.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/model/reason_summary.h"
#include "autoscaler/scheduling/pods_to_move.h"
#include "autoscaler/scheduling/reorder.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Room = Buyer::Room;

constexpr kube::ScaleReason kReason = kube::ScaleReason::kBuffer;
constexpr size_t kMostYieldTrials = 32;

// Those that only a buffer would keep.
std::vector<NodeId> EmptyNodes(Buyer& buyer) {
  const ClusterModel& model = buyer.model();
  std::vector<NodeId> nodes;
  const Fork fork(buyer.draft());
  for (NodeId node = 0; node < model.node_states.size() && model.options.scale_down.enabled;
       ++node) {
    const Disruption removal = {{node}};
    if (model.group_of[node] == kNone || !model.TakesPods(node) ||
        !buyer.draft().Arrivals(node).empty() || HasPodsToMove(*model.snapshot, node) ||
        FindOr(model.NodeOf(node).meta.annotations, kube::kScaleDownDisabledAnnotation) == "true" ||
        buyer.limits().Check(buyer.draft(), removal))
      continue;
    buyer.limits().Charge(buyer.draft(), removal);
    nodes.push_back(node);
  }
  return nodes;
}

bool CanBuy(const Buyer::Round& round, Draft& draft) {
  const Fork fork(draft);
  return absl::c_all_of(round.purchase.nodes, [&](const Purchase::Node& node) {
    if (!node.bought) return true;
    const bool fits = round.problem.Headroom(draft, node.group, node.kind) > 0;
    if (fits) round.problem.limits.Grow(draft, node.group, 1, node.kind);
    return fits;
  });
}

// Those of the candidates that must go for some of the pods to run. Nothing if that would not help.
// Nodes that are coming unused or going count as gone, or a buffer would take back what it gave up.
std::optional<std::vector<NodeId>> NodesToYield(const OverQuota& waiting,
                                                const std::vector<NodeId>& candidates,
                                                Buyer& buyer) {
  const ClusterModel& model = buyer.model();
  const Limits& limits = buyer.limits();
  Draft& draft = buyer.draft();
  const Fork fork(draft);
  for (GroupId group = 0; group < model.groups.size(); ++group)
    limits.Grow(draft, group, -int64_t{buyer.Unused(group)} - model.groups[group].spec->doubtful);
  for (NodeId node = 0; node < draft.registered_count(); ++node) {
    if (model.node_states[node] == NodeState::kLeaving) limits.Release(draft, node, 1);
  }
  for (const NodeId node : candidates) limits.Release(draft, node, 1);
  const Buyer::Round round = buyer.Find(waiting.pods, waiting.reason, Room::kNew);
  if (round.placed() < waiting.least) return std::nullopt;

  std::vector<bool> is_used(draft.registered_count());
  for (const auto& [pod, node] : round.purchase.placements) {
    if (node < is_used.size()) is_used[node] = true;
  }
  for (const NodeId node : candidates) limits.Release(draft, node, is_used[node] ? -1 : 0);
  if (!CanBuy(round, draft)) return std::nullopt;

  std::vector<NodeId> yielded;
  for (const NodeId node : candidates) {
    if (is_used[node]) continue;
    limits.Release(draft, node, -1);
    if (CanBuy(round, draft)) continue;
    limits.Release(draft, node, 1);
    yielded.push_back(node);
  }
  return yielded;
}

// For the first that can be helped. A queue has many jobs that are alike, and small ones are the
// likeliest.
std::optional<std::vector<NodeId>> NodesToYield(std::vector<OverQuota> all,
                                                const std::vector<NodeId>& candidates,
                                                Buyer& buyer) {
  absl::c_stable_sort(all,
                      [](const OverQuota& a, const OverQuota& b) { return a.least < b.least; });
  std::set<std::pair<std::set<ShapeId>, int64_t>> tried;
  for (const OverQuota& waiting : all) {
    std::set<ShapeId> shapes;
    for (const PodId pod : waiting.pods) shapes.insert(buyer.model().snapshot->shape_of[pod]);
    if (tried.size() == kMostYieldTrials || !tried.emplace(std::move(shapes), waiting.least).second)
      continue;
    if (auto nodes = NodesToYield(waiting, candidates, buyer)) return nodes;
  }
  return std::nullopt;
}

// Busy nodes may hold the quota that pods wait for. In their groups, a buffer's room must then not
// stand in the way of a scale-down.
void LeaveRoomOnBusyNodes(const std::vector<OverQuota>& over_quota,
                          const std::vector<PodId>& stand_ins, std::vector<NodeId> candidates,
                          Buyer& buyer) {
  const ClusterModel& model = buyer.model();
  Draft& draft = buyer.draft();
  const auto is_busy = [&](NodeId node) {
    return node < draft.registered_count() && model.group_of[node] != kNone &&
           model.TakesPods(node) && HasPodsToMove(*model.snapshot, node);
  };
  std::set<GroupId> groups;
  for (const PodId pod : stand_ins) {
    if (is_busy(draft.PlaceOf(pod))) groups.insert(model.group_of[draft.PlaceOf(pod)]);
  }
  if (groups.empty()) return;
  for (const GroupId group : groups)
    absl::c_copy_if(model.groups[group].members, std::back_inserter(candidates), is_busy);
  groups.clear();
  for (const NodeId node :
       NodesToYield(over_quota, candidates, buyer).value_or(std::vector<NodeId>()))
    groups.insert(model.group_of[node]);
  for (const PodId pod : stand_ins) {
    if (is_busy(draft.PlaceOf(pod)) && groups.contains(model.group_of[draft.PlaceOf(pod)]))
      draft.Unplace(pod);
  }
}

// A new node is a new spread domain, and must not undo the place of a real pod.
bool UpsetsRealPods(const Buyer::Round& round, const std::vector<PodId>& stand_ins, Draft& draft) {
  const Snapshot& snapshot = draft.snapshot();
  std::vector<PodId> real;
  for (const PodId pod : snapshot.pending) {
    if (draft.PlaceOf(pod) != kNone && !snapshot.ShapeOf(pod).spread.empty()) real.push_back(pod);
  }
  if (real.empty()) return false;
  const Fork fork(draft);
  for (const PodId pod : stand_ins) {
    if (draft.PlaceOf(pod) != kNone) draft.Unplace(pod);
  }
  for (const Purchase::Node& node : round.purchase.nodes) {
    if (!node.bought) draft.AddNode(node.kind);
  }
  std::erase_if(real, [undone = Reorder(draft, real)](PodId pod) {
    return absl::c_linear_search(undone, pod);
  });
  for (const Purchase::Node& node : round.purchase.nodes) {
    if (node.bought) draft.AddNode(node.kind);
  }
  return !Reorder(draft, real).empty();
}

class BufferFiller {
 public:
  BufferFiller(Buyer& buyer, std::vector<NodeId> empty, bool yields)
      : buyer_(buyer), draft_(buyer.draft()), empty_(std::move(empty)), yields_(yields) {}

  BufferOutcome Fill(const StandIns& buffer) {
    BufferOutcome outcome = {kube::QualifiedName(*buffer.meta),
                             buffer.count(),
                             0,
                             buffer.problem,
                             buffer.problem.empty(),
                             buffer.cut_by_resource_quota};
    if (!buyer_.model().options.batch.buffers) return outcome;
    std::vector<PodId> pods = buffer.Ids();
    absl::c_copy(pods, std::back_inserter(stand_ins_));

    // The room on busy nodes is paid for anyway.
    for (const NodeId node : empty_) draft_.Cordon(node, 1);
    const Buyer::Round on_busy_nodes = buyer_.Find(pods, kReason, Room::kRegistered);
    for (const NodeId node : empty_) draft_.Cordon(node, -1);
    buyer_.Take(on_busy_nodes);
    pods = LeftBy(on_busy_nodes);
    if (!pods.empty()) pods = Buy(pods, outcome);
    outcome.placed = outcome.wanted - static_cast<int32_t>(pods.size());
    return outcome;
  }

  const std::vector<PodId>& stand_ins() const { return stand_ins_; }

 private:
  // Returns the pods that are left.
  std::vector<PodId> Buy(const std::vector<PodId>& pods, BufferOutcome& outcome) {
    if (!yields_) {
      const Buyer::Round round = buyer_.Find(pods, kReason, Room::kNew);
      if (!UpsetsRealPods(round, stand_ins_, draft_)) {
        outcome.add = buyer_.Take(round);
        const std::vector<Unschedulable> stuck = buyer_.ExplainLeftovers(round);
        if (!stuck.empty()) outcome.message = Summarise(stuck.front().reasons);
        return LeftBy(round);
      }
    }
    const Buyer::Round round = buyer_.Find(pods, kReason, Room::kComing);
    buyer_.Take(round);
    if (round.placed() < std::ssize(pods))
      outcome.message =
          yields_ ? "pending pods need the quota" : "it waits for pending pods to be spread";
    return LeftBy(round);
  }

  Buyer& buyer_;
  Draft& draft_;
  const std::vector<NodeId> empty_;
  const bool yields_;
  std::vector<PodId> stand_ins_;
};

}  // namespace

void FillBuffers(const std::vector<OverQuota>& over_quota, Buyer& buyer, Plan& plan) {
  const ClusterModel& model = buyer.model();
  if (model.stand_ins.empty() || model.stand_ins.back().kind != StandIns::Kind::kBuffer) return;
  const std::vector<NodeId> empty = EmptyNodes(buyer);
  std::optional<std::vector<NodeId>> yielded;
  if (model.options.batch.buffers) yielded = NodesToYield(over_quota, empty, buyer);
  for (const NodeId node : yielded.value_or(std::vector<NodeId>())) {
    buyer.draft().Cordon(node, 1);
    plan.yielded.push_back(model.NodeOf(node).meta.name);
  }

  BufferFiller filler(buyer, empty, yielded.has_value());
  for (const StandIns& each : model.stand_ins) {
    if (each.kind == StandIns::Kind::kBuffer) plan.buffers.push_back(filler.Fill(each));
  }
  if (!yielded) LeaveRoomOnBusyNodes(over_quota, filler.stand_ins(), empty, buyer);
  absl::c_sort(plan.buffers,
               [](const BufferOutcome& a, const BufferOutcome& b) { return a.buffer < b.buffer; });
}

}  // namespace plimsoll::autoscaler
