#include "autoscaler/actuation/room_reservation.h"

#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/events.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scaledown/drain_simulator.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/scheduling/scheduler.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Names = std::set<std::string>;

// A pod that is made again only once it has stopped cannot be nominated until then.
Names NodesWithPodsStillToReturn(const PlanningSession& session) {
  Names nodes;
  for (const kube::Pod& pod : session.state().objects.pods) {
    if (pod.meta.deleted && pod.phase != kube::Pod::Phase::kFinished && !GoesWithNode(pod) &&
        !ReturnsAtOnce(pod))
      nodes.insert(pod.node_name);
  }
  return nodes;
}

// Those of replacements that are draining, until pods are back and have found no other place.
Names NodesThatAwaitPods(PlanningSession& session, const Ledger& ledger,
                         const DisplacedPods& displaced) {
  const Names slow = NodesWithPodsStillToReturn(session);
  Names nodes;
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements) {
    bool evicting = false;
    bool refused = false;
    bool returning = false;
    for (const Ledger::Removal& removal : ledger.removals) {
      if (removal.replacement != replacement.id ||
          removal.phase > Ledger::Removal::Phase::kEvicting)
        continue;
      evicting = true;
      returning = returning || slow.contains(removal.node);
      refused =
          refused || absl::c_any_of(displaced.WaitingFrom(removal.node),
                                    [](const kube::Pod* pod) { return pod->marked_unschedulable; });
    }
    for (const Ledger::ReplacementRecord::Addition& add : replacement.add) {
      if (evicting && (!refused || returning)) nodes.insert(add.nodes.begin(), add.nodes.end());
    }
  }
  return nodes;
}

bool IsWantedByBacklog(PlanningSession& session, const std::string& name,
                       const DisplacedPods& displaced) {
  const std::vector<kube::Pod>& pods = session.state().objects.pods;
  const Snapshot& snapshot = *session.model().snapshot;
  const NodeId node = snapshot.FindNode(name);
  const DisplacedPods::Pods own = displaced.Waiting();
  const std::set<const kube::Pod*> is_own(own.begin(), own.end());
  std::set<ShapeId> tried;
  std::set<PodId> cannot_start;  // Their gang has too few pods, whatever room there is.
  for (const Gang& gang : session.model().gangs) {
    if (std::ssize(gang.waiting) < gang.Missing())
      cannot_start.insert(gang.waiting.begin(), gang.waiting.end());
  }
  // With no limit in the way, pods that take the room leave their own new nodes free instead.
  return absl::c_any_of(snapshot.pending,
                        [&](PodId pod) {
                          return !is_own.contains(&pods[pod]) && !cannot_start.contains(pod) &&
                                 tried.insert(snapshot.shape_of[pod]).second &&
                                 snapshot.ShapeOf(pod).NeedsNewPlace() &&
                                 CouldEverTake(snapshot, node, snapshot.ShapeOf(pod));
                        }) &&
         !session.ScaleUpPlan().unschedulable.empty();
}

void Nominate(PlanningSession& session, const std::vector<std::string>& names,
              const DisplacedPods& displaced, Cluster& cluster) {
  std::vector<PodId> pods = session.IdsOf(displaced.Waiting());
  if (pods.empty()) return;
  const Snapshot& snapshot = *session.model().snapshot;
  std::vector<NodeId> nodes;
  for (const std::string& name : names) nodes.push_back(snapshot.FindNode(name));
  const auto rank = [&](PodId pod) {
    const Shape& shape = snapshot.ShapeOf(pod);
    return RankForEviction(shape.pod->spec, shape.Bulk(), EvictionOrder::kLargestFirst);
  };
  absl::c_stable_sort(pods, [&](PodId a, PodId b) { return rank(a) < rank(b); });
  Draft draft(snapshot);
  Scheduler scheduler(snapshot, nodes);
  for (const PodId id : pods) {
    const NodeId node = scheduler.Choose(draft, id);
    if (node == kNone) continue;
    draft.Place(id, node);
    const kube::Pod& pod = session.state().objects.pods[id];
    const absl::Status nominated = cluster.Nominate(pod, snapshot.nodes[node].node->meta.name);
    if (nominated.ok()) continue;
    cluster.Record(
        {.reason = "NominationFailed",
         .message = absl::StrCat("other pods may take the room of ", kube::QualifiedName(pod.meta),
                                 ": ", nominated.message()),
         .warning = true});
    return;
  }
}

}  // namespace

bool CameFor(const kube::Node& node, const Ledger::ReplacementRecord& replacement,
             const Ledger::ReplacementRecord::Addition& add) {
  return add.newest_node ? node.meta.created > add.newest_node
                         : RegisteredSince(node, replacement.since);
}

const kube::Selector* StillMatches(PlanningSession& session, const kube::Node& node,
                                   const Ledger::ReplacementRecord& replacement) {
  return replacement.reason == kube::ScaleReason::kDrifted
             ? session.rules().RollMatching(node.meta.labels)
             : nullptr;
}

Names NodesInLedger(const Ledger& ledger) {
  Names nodes(ledger.used_nodes.begin(), ledger.used_nodes.end());
  for (const Ledger::Removal& removal : ledger.removals) nodes.insert(removal.node);
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements) {
    nodes.insert(replacement.remove.begin(), replacement.remove.end());
    for (const Ledger::ReplacementRecord::Addition& add : replacement.add)
      nodes.insert(add.nodes.begin(), add.nodes.end());
  }
  return nodes;
}

// A group's new nodes are alike, so any that came after the request will do.
Names NodesOfWaitingReplacements(PlanningSession& session, const Ledger& ledger) {
  const Names claimed = NodesInLedger(ledger);
  Names nodes;
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements) {
    for (const Ledger::ReplacementRecord::Addition& add : replacement.add) {
      const NodeGroup* group = session.FindGroup(add.group);
      if (replacement.phase > Ledger::ReplacementRecord::Phase::kBooting || !add.requested ||
          group == nullptr)
        continue;
      nodes.insert(add.nodes.begin(), add.nodes.end());
      int64_t missing = add.delta - std::ssize(add.nodes);
      for (const std::string& name : group->members) {
        if (missing == 0) break;
        const kube::Node& node = *session.FindNode(name);
        if (!claimed.contains(name) && !IsBeingRemoved(node) && CameFor(node, replacement, add) &&
            StillMatches(session, node, replacement) == nullptr && nodes.insert(name).second)
          --missing;
      }
    }
  }
  return nodes;
}

void ReserveRoom(PlanningSession& session, const Ledger& ledger, const DisplacedPods& displaced,
                 Cluster& cluster) {
  Names held = NodesOfWaitingReplacements(session, ledger);
  const bool any_pending = !held.empty() && !session.PendingPods().empty();
  for (const std::string& name : held) {
    const kube::Node* node = session.FindNode(name);
    if (!any_pending || node == nullptr || node->unschedulable ||
        !IsWantedByBacklog(session, name, displaced))
      continue;
    const kube::Taint mark = {kube::kReservedTaint, "", kube::Taint::Effect::kPreferNoSchedule};
    if (cluster.EditNode(name, {.add_taints = {mark}, .unschedulable = true}).ok())
      cluster.Record(
          EventOn("Node", node->meta, "ReservedForReplacement",
                  "cordoned until the pods of the node that it replaces are ready to move"));
  }
  if (!session.nodes().any_reserved) return;
  held.merge(NodesThatAwaitPods(session, ledger, displaced));

  std::vector<std::string> released;
  for (const kube::Node& node : session.state().objects.nodes) {
    if (!IsReserved(node) || held.contains(node.meta.name)) continue;
    if (!IsBeingRemoved(node)) released.push_back(node.meta.name);
  }
  if (released.empty()) return;
  Nominate(session, released, displaced, cluster);
  // A failed try would clear a nomination, so the cordon's own taint must go in the same write.
  const NodeEdit release = {.remove_taints = {kube::kReservedTaint, kube::kUnschedulableTaint},
                            .unschedulable = false};
  for (const std::string& name : released) cluster.EditNode(name, release).IgnoreError();
}

}  // namespace plimsoll::autoscaler
