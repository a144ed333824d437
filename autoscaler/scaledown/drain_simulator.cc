#include "autoscaler/scaledown/drain_simulator.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/scaledown/drain_replay.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<NodeId> ReadyNodes(const ClusterModel& model) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < model.node_states.size(); ++node) {
    if (model.node_states[node] == NodeState::kReady) nodes.push_back(node);
  }
  return nodes;
}

// An expendable pod is given no place, so its PodDisruptionBudget may never open again,
// unless a new node makes room.
bool WouldWaitForExpendablePod(const DrainConstraints& constraints, NodeId node) {
  const ClusterModel& model = constraints.model;
  return absl::c_any_of(model.snapshot->Residents(node), [&](PodId pod) {
    return !model.snapshot->ShapeOf(pod).takes_room && !constraints.pdbs.Covering(pod).empty();
  });
}

void AppendResidentsToMove(const Snapshot& snapshot, NodeId node, std::vector<PodId>& pods) {
  for (const PodId pod : snapshot.Residents(node)) {
    if (snapshot.ShapeOf(pod).NeedsNewPlace()) pods.push_back(pod);
  }
}

// By id, which is the order in which those of equal rank are evicted.
std::vector<PodId> ResidentsToMove(const Snapshot& snapshot, const std::vector<NodeId>& nodes) {
  std::vector<PodId> pods;
  for (const NodeId node : nodes) {
    const std::ptrdiff_t sorted = std::ssize(pods);
    AppendResidentsToMove(snapshot, node, pods);
    std::inplace_merge(pods.begin(), pods.begin() + sorted, pods.end());
  }
  return pods;
}

// Of the disruption just made.
bool LeavesNodeEmpty(const Draft& draft, const Disruption& disruption) {
  for (NodeId i = 1; i <= disruption.add.size(); ++i) {
    if (draft.Arrivals(draft.node_count() - i).empty()) return true;
  }
  return false;
}

EvictionOrder EvictionOrderOf(const Disruption& disruption) {
  const bool launches =
      !disruption.add.empty() && disruption.order == Replacement::Order::kLaunchFirst;
  return launches ? EvictionOrder::kLargestFirst : EvictionOrder::kSmallestFirst;
}

// One number in the same order, which sorts quicker. The low 32 bits are left for breaking ties.
absl::uint128 Packed(const EvictionRank& rank) {
  const auto [stays_away, priority, bulk] = rank;
  return absl::uint128(stays_away) << 127 | absl::uint128(priority + (int64_t{1} << 32)) << 92 |
         absl::uint128(bulk + (int64_t{1} << 59)) << 32;
}

}  // namespace

// A pod that tolerates the drain goes first, while its node is too full to draw it back.
EvictionRank RankForEviction(const kube::PodSpec& spec, int64_t bulk,
                             EvictionOrder eviction_order) {
  return {!ToleratesDrain(spec), -int64_t{spec.priority},
          eviction_order == EvictionOrder::kLargestFirst ? -bulk : bulk};
}

void SortByRank(const Snapshot& snapshot, EvictionOrder eviction_order, std::vector<PodId>& pods) {
  std::vector<absl::uint128> keys;
  keys.reserve(pods.size());
  const Shape* last = nullptr;
  absl::uint128 rank = 0;
  for (const PodId pod : pods) {
    const Shape& shape = snapshot.ShapeOf(pod);
    if (std::exchange(last, &shape) != &shape)
      rank = Packed(RankForEviction(shape.pod->spec, shape.Bulk(), eviction_order));
    keys.push_back(rank | keys.size());
  }
  std::sort(keys.begin(), keys.end());
  std::vector<PodId> sorted(pods.size());
  for (size_t i = 0; i < pods.size(); ++i) sorted[i] = pods[static_cast<uint32_t>(keys[i])];
  pods = std::move(sorted);
}

Kept KeptForStandIn(const ClusterModel& model, PodId pod) {
  const StandIns& owner = model.OwnerOf(pod);
  const bool is_buffer = owner.kind == StandIns::Kind::kBuffer;
  return {.code = is_buffer ? "NeededByBuffer" : "NeededByProvisioningRequest",
          .message = absl::StrCat(is_buffer ? "CapacityBuffer " : "ProvisioningRequest ",
                                  kube::QualifiedName(*owner.meta), " needs the room")};
}

DrainSimulator::DrainSimulator(const DrainConstraints& constraints, Draft& draft)
    : constraints_(constraints),
      draft_(draft),
      scheduler_(draft.snapshot(), ReadyNodes(constraints.model)) {}

std::optional<Rejection> DrainSimulator::Make(Disruption& disruption, Pace pace) {
  Fork fork(draft_);
  if (std::optional<Rejection> rejection = Admit(disruption, pace)) return rejection;
  std::optional<PodsWithoutPlace> on_the_way = WithoutPlaceDuringDrain(disruption);
  // The plainer cause comes first, and it names all the pods that a new node would be for.
  if (std::optional<Rejection> rejection = MovePods(disruption, EvictionOrderOf(disruption)))
    return rejection;
  if (on_the_way) return *std::move(on_the_way);
  fork.Commit();
  return std::nullopt;
}

Trial DrainSimulator::Try(Disruption& disruption) {
  const Fork fork(draft_);
  if (std::optional<Rejection> rejection = Admit(disruption, Pace::kOneByOne))
    return {std::move(rejection)};
  {
    const Fork moves(draft_);
    if (std::optional<Rejection> rejection = MovePods(disruption, EvictionOrderOf(disruption)))
      return {std::move(rejection)};
    if (LeavesNodeEmpty(draft_, disruption)) return {.leaves_node_empty = true};
  }
  return {WithoutPlaceDuringDrain(disruption)};
}

std::optional<PodsWithoutPlace> DrainSimulator::WithoutPlaceDuringDrain(
    const Disruption& disruption, const std::vector<NodeId>& arrived) {
  std::vector<PodId> residents = ResidentsToMove(draft_.snapshot(), disruption.remove);
  std::erase_if(residents, [&](PodId pod) { return draft_.PlaceOf(pod) != kNone; });
  const Fork fork(draft_);
  if (!residents.empty()) LiftStandIns({}, /*all=*/true);
  return ReplayDrain(constraints_, disruption, KindsOf(disruption, std::nullopt), arrived,
                     std::move(residents), scheduler_, draft_);
}

std::optional<Rejection> DrainSimulator::Admit(Disruption& disruption, Pace pace) {
  disruption.order = Replacement::Order::kLaunchFirst;
  std::optional<Breach> breach = constraints_.limits.Check(draft_, disruption);
  if (breach && breach->side == Breach::Side::kHard &&
      constraints_.model.options.replace.terminate_before_launch) {
    disruption.order = Replacement::Order::kTerminateFirst;
    breach = constraints_.limits.Check(draft_, disruption);
    pace = Pace::kTogether;  // No pod may be ready again before the new node comes.
  } else if (breach) {
    return *breach;
  }
  for (const NodeId node : disruption.remove) {
    if (disruption.add.empty() && WouldWaitForExpendablePod(constraints_, node))
      pace = Pace::kTogether;
    if (std::optional<PdbViolation> violation =
            constraints_.pdbs.ConsumeDisruptions(draft_, node, pace))
      return *violation;
  }
  if (breach) return *breach;
  constraints_.limits.Charge(draft_, disruption);
  return std::nullopt;
}

int64_t DrainSimulator::BusyNodes(const Disruption& disruption) const {
  return std::count_if(disruption.remove.begin(), disruption.remove.end(),
                       [&](NodeId node) { return !IsIdle(draft_.snapshot(), node); });
}

kube::ScaleReason DrainSimulator::ReasonFor(const Disruption& disruption) const {
  const bool empty =
      !kube::IsRoll(disruption.reason) && disruption.add.empty() && BusyNodes(disruption) == 0;
  return empty ? kube::ScaleReason::kEmpty : disruption.reason;
}

void DrainSimulator::AppendDisplaced(NodeId node, std::vector<PodId>& pods) const {
  AppendResidentsToMove(draft_.snapshot(), node, pods);
  pods.insert(pods.end(), draft_.Arrivals(node).begin(), draft_.Arrivals(node).end());
}

double DrainSimulator::BulkPerPrice(NodeId node) const {
  std::vector<PodId> pods;
  AppendDisplaced(node, pods);
  double bulk = 0;
  for (const PodId pod : pods)
    bulk += static_cast<double>(draft_.snapshot().ShapeOf(pod).Bulk() + 1);
  return bulk / constraints_.model.node_prices[node].per_hour;
}

std::vector<TemplateId> DrainSimulator::KindsOf(const Disruption& disruption,
                                                std::optional<size_t> zone) const {
  const ClusterModel& model = constraints_.model;
  std::vector<TemplateId> kinds;
  for (auto id = disruption.add.begin(); id != disruption.add.end(); ++id) {
    const ClusterModel::Group& group = model.groups[*id];
    if (!group.CloudPicksVariant()) {
      kinds.push_back(disruption.picked == kNone ? group.kind : disruption.picked);
    } else if (zone) {
      kinds.push_back(group.zone_kinds[*zone % group.zone_kinds.size()]);
    } else {
      int64_t ordinal = std::count(disruption.add.begin(), id, *id);
      for (NodeId node = draft_.registered_count(); node < draft_.node_count(); ++node)
        ordinal += model.kinds[draft_.TemplateOf(node)].group == *id ? 1 : 0;
      kinds.push_back(group.KindAt(ordinal));
    }
  }
  return kinds;
}

std::optional<Rejection> DrainSimulator::MovePods(const Disruption& disruption,
                                                  EvictionOrder eviction_order) {
  size_t zones = 0;
  for (const GroupId group : disruption.add)
    zones = std::max(zones, constraints_.model.groups[group].zone_kinds.size());
  for (size_t zone = 0; zones > 1 && zone < zones; ++zone) {
    const Fork fork(draft_);
    if (std::optional<Rejection> rejection =
            Replay(disruption, KindsOf(disruption, zone), eviction_order))
      return rejection;
  }
  return Replay(disruption, KindsOf(disruption, std::nullopt), eviction_order);
}

std::optional<Rejection> DrainSimulator::Replay(const Disruption& disruption,
                                                const std::vector<TemplateId>& kinds,
                                                EvictionOrder eviction_order) {
  const auto has_real_pods = [&](NodeId node) {
    return !IsIdle(draft_.snapshot(), node) ||
           absl::c_any_of(draft_.Arrivals(node),
                          [&](PodId pod) { return !draft_.snapshot().IsStandIn(pod); });
  };
  const Places stand_ins =
      draft_.snapshot().stand_ins.empty()
          ? Places()
          : LiftStandIns(disruption.remove, absl::c_any_of(disruption.remove, has_real_pods));
  std::vector<PodId> unplaced;
  for (const NodeId node : disruption.remove) {
    const std::vector<PodId>& arrivals = draft_.Arrivals(node);
    unplaced.insert(unplaced.end(), arrivals.begin(), arrivals.end());
    while (!arrivals.empty()) draft_.Unplace(arrivals.back());
    draft_.RemoveNode(node);
  }
  std::vector<PodId> pods = ResidentsToMove(draft_.snapshot(), disruption.remove);
  pods.insert(pods.end(), unplaced.begin(), unplaced.end());
  std::vector<NodeId> added;
  for (const TemplateId kind : kinds) added.push_back(draft_.AddNode(kind));

  const std::vector<PodId> dependents =
      constraints_.dependents.Find(draft_, disruption.remove, unplaced, added);
  std::vector<std::pair<PodId, NodeId>> on_new_nodes;
  for (const PodId pod : dependents) {
    if (draft_.PlaceOf(pod) >= draft_.registered_count())
      on_new_nodes.emplace_back(pod, draft_.PlaceOf(pod));
  }
  for (const PodId pod : constraints_.dependents.Recheck(draft_, dependents)) pods.push_back(pod);
  // A node that another step adds must not lose the pods that it is for.
  for (const auto& [pod, node] : on_new_nodes) {
    if (draft_.Arrivals(node).empty()) return PodsWithoutPlace{{pod}};
  }

  SortForEviction(pods, eviction_order);
  const bool finish = disruption.add.empty() && constraints_.model.rules->AnyConsolidation();
  std::vector<PodId> without_place = Schedule(std::move(pods), added, finish);
  if (without_place.empty() || finish) RestoreStandIns(stand_ins, added, without_place);
  if (without_place.empty()) return std::nullopt;
  return PodsWithoutPlace{std::move(without_place)};
}

// kube-scheduler does not see stand-ins, so the pods that move may take their room.
DrainSimulator::Places DrainSimulator::LiftStandIns(const std::vector<NodeId>& from, bool all) {
  const Snapshot& snapshot = draft_.snapshot();
  Places places;
  for (auto pod = static_cast<PodId>(snapshot.pods->size()); pod < snapshot.shape_of.size();
       ++pod) {
    const NodeId node = draft_.PlaceOf(pod);
    if (node == kNone || (!all && !absl::c_linear_search(from, node))) continue;
    places.emplace_back(pod, node);
    draft_.Unplace(pod);
  }
  return places;
}

void DrainSimulator::RestoreStandIns(const Places& places, const std::vector<NodeId>& added,
                                     std::vector<PodId>& without_place) {
  std::vector<PodId> displaced;
  for (const auto& [pod, node] : places) {
    if (!draft_.IsRemoved(node) && Fits(draft_, draft_.snapshot().ShapeOf(pod), node)) {
      draft_.Place(pod, node);
    } else {
      displaced.push_back(pod);
    }
  }
  absl::c_copy(Schedule(std::move(displaced), added, /*finish=*/true),
               std::back_inserter(without_place));
}

// A PodDisruptionBudget may hold an eviction back.
bool DrainSimulator::ReturnsInEvictionOrder(PodId pod) const {
  return ReturnsAtOnce(draft_.snapshot().PodAt(pod)) && constraints_.pdbs.Covering(pod).empty();
}

void DrainSimulator::SortForEviction(std::vector<PodId>& pods, EvictionOrder eviction_order) const {
  const bool largest_first =
      eviction_order == EvictionOrder::kLargestFirst &&
      std::all_of(pods.begin(), pods.end(), [&](PodId pod) { return ReturnsInEvictionOrder(pod); });
  SortByRank(draft_.snapshot(),
             largest_first ? EvictionOrder::kLargestFirst : EvictionOrder::kSmallestFirst, pods);
}

std::vector<PodId> DrainSimulator::Schedule(std::vector<PodId> pods,
                                            const std::vector<NodeId>& added, bool finish) {
  const Snapshot& snapshot = draft_.snapshot();
  std::vector<PodId> without_place;
  // As in kube-scheduler, a pod that spread or affinity refused is tried again after others.
  for (bool progress = true; progress && !pods.empty();) {
    progress = false;
    std::vector<PodId> later;
    for (const PodId pod : pods) {
      const NodeId node = scheduler_.Choose(draft_, pod, added);
      if (node != kNone) {
        draft_.Place(pod, node);
        progress = true;
      } else if (snapshot.ShapeOf(pod).DependsOnOrder()) {
        later.push_back(pod);
      } else {
        without_place.push_back(pod);
        if (!finish) return without_place;
      }
    }
    pods = std::move(later);
  }
  without_place.insert(without_place.end(), pods.begin(), pods.end());
  return without_place;
}

Kept DrainSimulator::Describe(const Rejection& rejection, NodeId node) const {
  if (const auto* violation = std::get_if<PdbViolation>(&rejection))
    return constraints_.pdbs.Describe(*violation);
  if (const auto* breach = std::get_if<Breach>(&rejection)) {
    Reason reason = constraints_.limits.Describe(*breach);
    if (breach->side == Breach::Side::kHard &&
        !constraints_.model.options.replace.terminate_before_launch) {
      reason.message += "; --terminate-before-launch allows draining first";
    }
    return {.code = reason.code, .message = reason.message, .limit = reason.limit};
  }
  const auto& without_place = std::get<PodsWithoutPlace>(rejection);
  const PodId pod = without_place.pods.front();
  if (draft_.snapshot().IsStandIn(pod)) return KeptForStandIn(constraints_.model, pod);
  const std::string name = kube::QualifiedName(constraints_.model.state.objects.pods[pod].meta);
  const auto kept = [&](const char* code, const char* why) {
    return Kept{.code = code, .message = absl::StrCat("pod ", name, " ", why), .pod = name};
  };
  switch (without_place.cause) {
    case PodsWithoutPlace::Cause::kWaitsForItsNode:
      return kept("NoPlaceForPod",
                  "would have no place while its node is there, and a PodDisruptionBudget would "
                  "hold up the drain");
    case PodsWithoutPlace::Cause::kToleratesDrain:
      return kept("ToleratesDrain",
                  "tolerates the cordon and the deletion taint, so it would be scheduled back onto "
                  "its node");
    case PodsWithoutPlace::Cause::kTolerantBacklog:
      return kept(
          "ToleratesDrain",
          "would leave its room to a pending pod that tolerates the cordon and the deletion taint");
    case PodsWithoutPlace::Cause::kSplitsSet:
      return kept("NoPlaceForPod",
                  "must share a node with others of its kind, and may land on one that has no room "
                  "for them");
    case PodsWithoutPlace::Cause::kBacklog:
      return kept("NoPlaceForPod", "would lose its room on the new node to pods that are pending");
    case PodsWithoutPlace::Cause::kNoRoom:
      break;
  }
  return kept("NoPlaceForPod", draft_.snapshot().home_of[pod] == node
                                   ? "would find no other place"
                                   : "would lose the place that the plan gives it");
}

}  // namespace plimsoll::autoscaler
