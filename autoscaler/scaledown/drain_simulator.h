#pragma once

#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/policy/policy_check.h"
#include "autoscaler/scaledown/dependents.h"
#include "autoscaler/scaledown/pdb_tracker.h"
#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/scheduler.h"

namespace plimsoll::autoscaler {

// What every removal and replacement is held to. Threads share it.
struct DrainConstraints {
  const ClusterModel& model;
  const Limits& limits;
  const PdbTracker& pdbs;
  const Dependents& dependents;
  // By shape, the pods that stay pending. They would take a new node's room if they could.
  std::vector<std::pair<ShapeId, int64_t>> backlog;
  absl::Duration overlap;                 // See DisruptionScope.
  const PolicyCheck* policies = nullptr;  // Null for steps that have begun.
};

struct PodsWithoutPlace {
  enum class Cause : uint8_t {
    kNoRoom,
    kWaitsForItsNode,  // It has a place once its node is gone, which its PDB then prevents.
    kToleratesDrain,   // It would come back to its node.
    kSplitsSet,        // It must share a node with others, and may land where they do not fit.
    kBacklog,
    kTolerantBacklog,  // A pending pod would come to its node as it is drained.
  };

  std::vector<PodId> pods;  // Not empty.
  Cause cause = Cause::kNoRoom;
};

// Why a disruption cannot be made. It is worded only if it is reported.
using Rejection = std::variant<Breach, PdbViolation, PodsWithoutPlace>;

// The order in which pods of equal priority are evicted, and so come back to the scheduler.
enum class EvictionOrder : uint8_t {
  kSmallestFirst,  // For a removal. It leaves least room for the large, so it is a safe guess.
  kLargestFirst,   // For a replacement. The large take the new nodes, and the small fill gaps.
};

// Lower goes first.
using EvictionRank = std::tuple<bool, int64_t, int64_t>;
EvictionRank RankForEviction(const kube::PodSpec& spec, int64_t bulk, EvictionOrder eviction_order);
// Pods of equal rank keep their order.
void SortByRank(const Snapshot& snapshot, EvictionOrder eviction_order, std::vector<PodId>& pods);

// A ReplicaSet makes a new pod as soon as the old is evicted. Other controllers may wait until it
// has stopped.
inline bool ReturnsAtOnce(const kube::Pod& pod) {
  return pod.meta.controller && (pod.meta.controller->kind.starts_with("Replica") ||
                                 pod.meta.controller->kind == "Deployment");
}

Kept KeptForStandIn(const ClusterModel& model, PodId pod);

struct Trial {
  bool Works() const { return !rejection && !leaves_node_empty; }

  std::optional<Rejection> rejection;
  bool leaves_node_empty = false;  // A new node would get no pod. No other fault is then sought.
};

// Makes disruptions in one draft. Each thread needs its own, on a draft of its own.
class DrainSimulator {
 public:
  DrainSimulator(const DrainConstraints& constraints, Draft& draft);

  const DrainConstraints& constraints() const { return constraints_; }
  Draft& draft() { return draft_; }

  // Makes the disruption and moves its pods, or changes nothing and says why. It launches first,
  // unless a hard limit forbids that and the options allow draining first: `disruption.order` says
  // which.
  //
  // Pods go where kube-scheduler would put them, on ready nodes that stay and on the disruption's
  // own new ones. They must find places whichever zone the cloud gives those.
  std::optional<Rejection> Make(Disruption& disruption, Pace pace = Pace::kOneByOne);

  // What Make would say, with the draft left as it was. It is the quicker where most are rejected.
  Trial Try(Disruption& disruption);

  // Make without the limits and PDBs, and without undoing on a rejection. If any pod may come back
  // out of order, they are replayed smallest first whatever the order.
  std::optional<Rejection> MovePods(const Disruption& disruption,
                                    EvictionOrder eviction_order = EvictionOrder::kSmallestFirst);

  // See ReplayDrain.
  std::optional<PodsWithoutPlace> WithoutPlaceDuringDrain(const Disruption& disruption,
                                                          const std::vector<NodeId>& arrived = {});

  // Places pods in order, on ready nodes and on the `added`, and returns those that found none.
  // Unless asked to `finish`, it stops at the first for which there can be none.
  std::vector<PodId> Schedule(std::vector<PodId> pods, const std::vector<NodeId>& added,
                              bool finish);

  // How many of the disruption's nodes have pods of their own to evict.
  int64_t BusyNodes(const Disruption& disruption) const;
  // Its own reason, but Empty for a saving that adds no node and evicts no pod.
  kube::ScaleReason ReasonFor(const Disruption& disruption) const;

  // The pods that would need a new place if the node went.
  void AppendDisplaced(NodeId node, std::vector<PodId>& pods) const;
  // How much of them there is for each unit of the node's price. The lower, the more its removal
  // saves for the room that it takes.
  double BulkPerPrice(NodeId node) const;

  // The result names no node.
  Kept Describe(const Rejection& rejection, NodeId node) const;

 private:
  using Places = std::vector<std::pair<PodId, NodeId>>;

  std::optional<Rejection> Admit(Disruption& disruption, Pace pace);
  Places LiftStandIns(const std::vector<NodeId>& from, bool all);
  void RestoreStandIns(const Places& places, const std::vector<NodeId>& added,
                       std::vector<PodId>& without_place);
  // The disruption's new nodes in the zones that they are likely to be assigned, or else all in
  // `zone`.
  std::vector<TemplateId> KindsOf(const Disruption& disruption, std::optional<size_t> zone) const;
  std::optional<Rejection> Replay(const Disruption& disruption,
                                  const std::vector<TemplateId>& kinds,
                                  EvictionOrder eviction_order);
  bool ReturnsInEvictionOrder(PodId pod) const;
  void SortForEviction(std::vector<PodId>& pods, EvictionOrder eviction_order) const;

  const DrainConstraints& constraints_;
  Draft& draft_;
  Scheduler scheduler_;
};

}  // namespace plimsoll::autoscaler
