#include "autoscaler/actuation/drain_review.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/room_reservation.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/pod_shapes.h"

namespace plimsoll::autoscaler {
namespace {

using Kind = DrainVerdict::Kind;
using Pods = std::vector<const kube::Pod*>;
using Names = std::vector<std::string>;

constexpr absl::Duration kTimeToGo = absl::Minutes(2);

bool HasPodsToEvict(const Pods& pods) {
  return absl::c_any_of(
      pods, [](const kube::Pod* pod) { return !pod->meta.deleted && !GoesWithNode(*pod); });
}

// The pending pods that putting the node back to use would help. Those of a replacement that
// drained first are meant to wait, and a nominated one is getting its place.
Pods PendingFrom(PlanningSession& session, Ledger& ledger, const std::string& node,
                 const DisplacedPods& displaced) {
  if (!session.FindNode(node)->ready) return {};
  Pods pods = displaced.WaitingFrom(node);
  std::erase_if(pods, [&](const kube::Pod* pod) {
    const Names& from = displaced.workloads().at(WorkloadOf(*pod)).stored.nodes;
    return !pod->nominated_node_name.empty() ||
           absl::c_any_of(ledger.replacements, [&](const Ledger::ReplacementRecord& replacement) {
             return replacement.order == Replacement::Order::kTerminateFirst &&
                    absl::c_find_first_of(replacement.remove, from) != replacement.remove.end();
           });
  });
  return pods;
}

DrainVerdict JudgeEvicted(PlanningSession& session, const DrainCheck& check,
                          const Pods& without_place, bool drained, bool others_drain) {
  DrainVerdict verdict;
  for (const kube::Pod* pod : without_place) {
    const PodId id = session.IdsOf({pod})[0];
    // Spread and affinity may give a pod its place only when the old nodes are gone.
    const bool may_wait_for_node = session.model().snapshot->ShapeOf(id).DependsOnOrder();
    const std::string why =
        absl::StrCat("pod ", kube::QualifiedName(pod->meta), " came back and found no place");
    if (check.HasNoPlace(id) && pod->marked_unschedulable) {
      if (!may_wait_for_node || (drained && !others_drain)) return {Kind::kUndo, why, pod};
      if (drained) verdict = {Kind::kAwaitOtherDrains, why, pod};
    } else if (drained && verdict.kind == Kind::kGo &&
               !(may_wait_for_node && pod->marked_unschedulable)) {
      verdict = {Kind::kAwaitScheduler, why, pod};
    }
  }
  return verdict;
}

// The nodes of one replacement stand or fall together, and all replacements' pods form one line.
void JudgeRemaining(PlanningSession& session, const Ledger& ledger, DrainCheck& check,
                    const std::map<int64_t, Names>& replacements, const Names& removals,
                    std::map<std::string, DrainVerdict>& verdicts) {
  const auto judge = [&](const Names& nodes, EvictionOrder eviction_order) {
    const std::optional<Kept> kept = check.Move(IdsOf(session.model(), nodes), eviction_order);
    if (!kept) return;
    const DrainVerdict wait = {Kind::kAwaitRoom, kept->message,
                               FindPodOn(session, nodes, kept->pod)};
    for (const std::string& node : nodes) {
      if (verdicts[node].kind == Kind::kGo) verdicts[node] = wait;
    }
  };
  Names line;
  for (const auto& [id, nodes] : replacements) line.insert(line.end(), nodes.begin(), nodes.end());
  std::map<int64_t, std::vector<NodeId>> reserved = ReservedForDrains(session, ledger);
  for (const auto& [id, nodes] : reserved) check.Close(nodes);
  if (!reserved.empty() || check.Move(IdsOf(session.model(), line), EvictionOrder::kLargestFirst)) {
    for (const auto& [id, nodes] : replacements) {
      check.Open(reserved[id]);
      judge(nodes, EvictionOrder::kLargestFirst);
      check.Close(reserved[id]);
    }
  }
  for (const std::string& node : removals) judge({node}, EvictionOrder::kSmallestFirst);
}

// The scheduler counts them for spread for as long as they stay after they were deleted. One whose
// delete failed or got no answer is not about to go either.
std::vector<NodeId> LingeringNodes(PlanningSession& session, const Ledger& ledger) {
  Names nodes;
  for (const Ledger::Removal& removal : ledger.removals) {
    const bool in_doubt = absl::c_any_of(ledger.requests, [&](const Ledger::Request& request) {
      return request.answer != Ledger::Request::Answer::kOk &&
             request.instances.contains(removal.node);
    });
    if (in_doubt || (removal.IsPastRecall() && session.now() - removal.since > kTimeToGo))
      nodes.push_back(removal.node);
  }
  return IdsOf(session.model(), nodes);
}

int32_t LowestPriorityToMove(const ClusterModel& model) {
  int32_t lowest = std::numeric_limits<int32_t>::max();
  for (NodeId node = 0; node < model.node_states.size(); ++node) {
    if (model.node_states[node] != NodeState::kLeaving) continue;
    for (const PodId pod : model.snapshot->Residents(node)) {
      const Shape& shape = model.snapshot->ShapeOf(pod);
      if (shape.NeedsNewPlace()) lowest = std::min(lowest, shape.priority);
    }
  }
  return lowest;
}

// The pending pods that are about to take room: the evicted, those that have yet to be tried, and
// those that no nomination would keep out.
std::vector<PodId> IncomingPods(PlanningSession& session, const DisplacedPods& displaced) {
  const Snapshot& snapshot = *session.model().snapshot;
  std::vector<PodId> pods = session.IdsOf(displaced.Waiting());
  const std::set<PodId> evicted(pods.begin(), pods.end());
  const int32_t lowest = LowestPriorityToMove(session.model());
  for (const PodId pod : snapshot.pending) {
    const kube::Pod& object = session.state().objects.pods[pod];
    if ((!object.marked_unschedulable || object.spec.priority > lowest) && !evicted.contains(pod) &&
        snapshot.ShapeOf(pod).NeedsNewPlace() &&
        HasAllowedScheduler(object.spec, session.options()))
      pods.push_back(pod);
  }
  return pods;
}

}  // namespace

std::vector<NodeId> IdsOf(const ClusterModel& model, const Names& nodes) {
  std::vector<NodeId> ids;
  for (const std::string& node : nodes) ids.push_back(model.snapshot->FindNode(node));
  std::erase(ids, kNone);
  return ids;
}

std::map<int64_t, std::vector<NodeId>> ReservedForDrains(PlanningSession& session,
                                                         const Ledger& ledger) {
  std::map<int64_t, std::vector<NodeId>> reserved;
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements) {
    if (replacement.phase != Ledger::ReplacementRecord::Phase::kDraining) continue;
    for (const Ledger::ReplacementRecord::Addition& add : replacement.add) {
      for (const std::string& name : add.nodes) {
        const kube::Node* node = session.FindNode(name);
        if (node != nullptr && IsReserved(*node))
          reserved[replacement.id].push_back(session.model().snapshot->FindNode(name));
      }
    }
  }
  return reserved;
}

const kube::Pod* FindPodOn(PlanningSession& session, const Names& nodes, const std::string& pod) {
  for (const NodeId node : IdsOf(session.model(), nodes)) {
    for (const PodId id : session.model().snapshot->Residents(node)) {
      const kube::Pod& resident = session.state().objects.pods[id];
      if (kube::QualifiedName(resident.meta) == pod) return &resident;
    }
  }
  return nullptr;
}

std::unique_ptr<DrainCheck> NewDrainCheck(PlanningSession& session, const Ledger& ledger,
                                          const DisplacedPods& displaced) {
  const std::set<std::string> held = NodesOfWaitingReplacements(session, ledger);
  return std::make_unique<DrainCheck>(session.model(), IncomingPods(session, displaced),
                                      LingeringNodes(session, ledger),
                                      IdsOf(session.model(), {held.begin(), held.end()}));
}

std::map<std::string, DrainVerdict> ReviewDrains(PlanningSession& session, Ledger& ledger,
                                                 const std::map<std::string, Pods>& nodes,
                                                 const DisplacedPods& displaced) {
  std::map<std::string, DrainVerdict> verdicts;
  std::unique_ptr<DrainCheck> check;  // Waiting for pods to stop needs none, and takes the longest.
  const bool any_evicts =
      absl::c_any_of(nodes, [](const auto& node) { return HasPodsToEvict(node.second); });
  const bool any_drains_first = absl::c_any_of(nodes, [&](const auto& node) {
    return ledger.RemovalOf(node.first)->forced && HasPodsToEvict(node.second);
  });
  std::map<int64_t, Names> replacements;
  Names removals;
  for (const auto& [name, pods] : nodes) {
    const Ledger::Removal& removal = *ledger.RemovalOf(name);
    const bool evicts = removal.phase == Ledger::Removal::Phase::kTainting || HasPodsToEvict(pods);
    const Pods without_place = PendingFrom(session, ledger, name, displaced);
    DrainVerdict& verdict = verdicts[name];
    if (!evicts && without_place.empty()) continue;
    if (!check) check = NewDrainCheck(session, ledger, displaced);
    verdict =
        JudgeEvicted(session, *check, without_place, /*drained=*/!HasPodsToEvict(pods), any_evicts);
    if (!evicts || verdict.kind == Kind::kUndo) continue;
    if (const std::optional<Kept> kept = check->Blocker(IdsOf(session.model(), {name}))) {
      verdict = {Kind::kUndo, kept->message};
    } else if (!removal.forced && any_drains_first && verdict.kind == Kind::kGo) {
      verdict = {Kind::kAwaitRoom,
                 "the pods of a node that is drained first may take its pods' places"};
    } else if (!removal.forced) {
      (removal.replacement == 0 ? removals : replacements[removal.replacement]).push_back(name);
    }
  }
  if (check) JudgeRemaining(session, ledger, *check, replacements, removals, verdicts);
  return verdicts;
}

}  // namespace plimsoll::autoscaler
