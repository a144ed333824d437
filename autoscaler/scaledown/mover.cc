#include "autoscaler/scaledown/mover.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/scaledown/drain_replay.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/reorder.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<NodeId> ReadyNodes(const Scene& scene) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < scene.node_states.size(); ++node) {
    if (scene.node_states[node] == Scene::NodeState::kReady) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace

// A pod that tolerates the drain goes first, while its node is too full to draw it back.
EvictionRank RankForEviction(const kube::PodSpec& spec, int64_t bulk, Lineup lineup) {
  return {!ToleratesDrain(spec), -int64_t{spec.priority},
          lineup == Lineup::kLargestFirst ? -bulk : bulk};
}

Mover::Mover(const Rules& rules, Draft& draft)
    : rules_(rules), draft_(draft), scheduler_(draft.snapshot(), ReadyNodes(rules.scene)) {}

std::optional<Snag> Mover::Make(Swap& swap, Pace pace) {
  Fork fork(draft_);
  if (std::optional<Snag> snag = Admit(swap, pace)) return snag;
  const bool launches = !swap.add.empty() && swap.order == Replacement::Order::kLaunchFirst;
  const Lineup lineup = launches ? Lineup::kLargestFirst : Lineup::kSmallestFirst;
  std::optional<Stranded> on_the_way = StrandedOnTheWay(swap);
  // The plainer cause comes first, and it names all the pods that a new node would be for.
  if (std::optional<Snag> snag = MovePods(swap, lineup)) return snag;
  if (on_the_way) return *std::move(on_the_way);
  fork.Commit();
  return std::nullopt;
}

std::optional<Stranded> Mover::StrandedOnTheWay(const Swap& swap,
                                                const std::vector<NodeId>& arrived) {
  std::vector<PodId> residents;
  for (const NodeId node : swap.remove) AppendDisplaced(node, residents);
  std::erase_if(residents, [&](PodId pod) { return draft_.PlaceOf(pod) != kNone; });
  return ReplayDrain(rules_, swap, KindsOf(swap, std::nullopt), arrived, std::move(residents),
                     scheduler_, draft_);
}

std::optional<Snag> Mover::Admit(Swap& swap, Pace pace) {
  swap.order = Replacement::Order::kLaunchFirst;
  std::optional<Breach> breach = rules_.limits.Check(draft_, swap);
  if (breach && breach->side == Breach::Side::kHard &&
      rules_.scene.options.replace.terminate_before_launch) {
    swap.order = Replacement::Order::kTerminateFirst;
    breach = rules_.limits.Check(draft_, swap);
    pace = Pace::kTogether;  // No pod may be ready again before the new node comes.
  } else if (breach) {
    return *breach;
  }
  for (const NodeId node : swap.remove) {
    if (std::optional<Overdraft> overdraft = rules_.budgets.Spend(draft_, node, pace))
      return *overdraft;
  }
  if (breach) return *breach;
  rules_.limits.Charge(draft_, swap);
  return std::nullopt;
}

int64_t Mover::BusyNodes(const Swap& swap) const {
  return std::count_if(swap.remove.begin(), swap.remove.end(),
                       [&](NodeId node) { return !IsIdle(draft_.snapshot(), node); });
}

void Mover::AppendDisplaced(NodeId node, std::vector<PodId>& pods) const {
  const Snapshot& snapshot = draft_.snapshot();
  for (const PodId pod : snapshot.Residents(node)) {
    if (snapshot.ShapeOf(pod).NeedsNewPlace()) pods.push_back(pod);
  }
  pods.insert(pods.end(), draft_.Arrivals(node).begin(), draft_.Arrivals(node).end());
}

std::vector<TemplateId> Mover::KindsOf(const Swap& swap, std::optional<size_t> zone) const {
  const Scene& scene = rules_.scene;
  std::vector<TemplateId> kinds;
  for (auto id = swap.add.begin(); id != swap.add.end(); ++id) {
    const Scene::Group& group = scene.groups[*id];
    if (!group.IsDealt()) {
      kinds.push_back(swap.picked == kNone ? group.kind : swap.picked);
    } else if (zone) {
      kinds.push_back(group.zone_kinds[*zone % group.zone_kinds.size()]);
    } else {
      int64_t turn = std::count(swap.add.begin(), id, *id);
      for (NodeId node = draft_.registered_count(); node < draft_.node_count(); ++node)
        turn += scene.kinds[draft_.TemplateOf(node)].group == *id ? 1 : 0;
      kinds.push_back(group.KindAt(turn));
    }
  }
  return kinds;
}

std::optional<Snag> Mover::MovePods(const Swap& swap, Lineup lineup) {
  size_t zones = 0;
  for (const GroupId group : swap.add)
    zones = std::max(zones, rules_.scene.groups[group].zone_kinds.size());
  for (size_t zone = 0; zones > 1 && zone < zones; ++zone) {
    const Fork fork(draft_);
    if (std::optional<Snag> snag = Replay(swap, KindsOf(swap, zone), lineup)) return snag;
  }
  return Replay(swap, KindsOf(swap, std::nullopt), lineup);
}

std::optional<Snag> Mover::Replay(const Swap& swap, const std::vector<TemplateId>& kinds,
                                  Lineup lineup) {
  std::vector<PodId> pods;
  std::vector<PodId> unplaced;
  for (const NodeId node : swap.remove) {
    AppendDisplaced(node, pods);
    while (!draft_.Arrivals(node).empty()) {
      unplaced.push_back(draft_.Arrivals(node).back());
      draft_.Unplace(unplaced.back());
    }
    draft_.RemoveNode(node);
  }
  std::vector<NodeId> added;
  for (const TemplateId kind : kinds) added.push_back(draft_.AddNode(kind));

  const std::vector<PodId> dependents =
      rules_.dependents.Find(draft_, swap.remove, unplaced, added);
  std::vector<std::pair<PodId, NodeId>> on_new_nodes;
  for (const PodId pod : dependents) {
    if (draft_.PlaceOf(pod) >= draft_.registered_count())
      on_new_nodes.emplace_back(pod, draft_.PlaceOf(pod));
  }
  for (const PodId pod : Reorder(draft_, dependents)) pods.push_back(pod);
  // A node that another step adds must not lose the pods that it is for.
  for (const auto& [pod, node] : on_new_nodes) {
    if (draft_.Arrivals(node).empty()) return Stranded{{pod}};
  }

  LineUp(pods, lineup);
  const bool finish = swap.add.empty() && rules_.scene.options.replace.consolidate;
  std::vector<PodId> stranded = Schedule(std::move(pods), added, finish);
  if (stranded.empty()) return std::nullopt;
  return Stranded{std::move(stranded)};
}

// A PodDisruptionBudget may hold an eviction back.
bool Mover::KeepsItsTurn(PodId pod) const {
  return ReturnsAtOnce(rules_.scene.state.objects.pods[pod]) &&
         rules_.budgets.Covering(pod).empty();
}

void Mover::LineUp(std::vector<PodId>& pods, Lineup lineup) const {
  const bool largest_first =
      lineup == Lineup::kLargestFirst &&
      std::all_of(pods.begin(), pods.end(), [&](PodId pod) { return KeepsItsTurn(pod); });
  std::vector<std::pair<EvictionRank, PodId>> ranks;
  ranks.reserve(pods.size());
  for (const PodId pod : pods) {
    const Shape& shape = draft_.snapshot().ShapeOf(pod);
    ranks.emplace_back(
        RankForEviction(shape.pod->spec, shape.Bulk(),
                        largest_first ? Lineup::kLargestFirst : Lineup::kSmallestFirst),
        pod);
  }
  std::sort(ranks.begin(), ranks.end());
  for (size_t i = 0; i < pods.size(); ++i) pods[i] = ranks[i].second;
}

std::vector<PodId> Mover::Schedule(std::vector<PodId> pods, const std::vector<NodeId>& added,
                                   bool finish) {
  const Snapshot& snapshot = draft_.snapshot();
  std::vector<PodId> stranded;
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
        stranded.push_back(pod);
        if (!finish) return stranded;
      }
    }
    pods = std::move(later);
  }
  stranded.insert(stranded.end(), pods.begin(), pods.end());
  return stranded;
}

Kept Mover::Describe(const Snag& snag, NodeId node) const {
  if (const auto* overdraft = std::get_if<Overdraft>(&snag))
    return rules_.budgets.Describe(*overdraft);
  if (const auto* breach = std::get_if<Breach>(&snag)) {
    Reason reason = rules_.limits.Describe(*breach);
    if (breach->side == Breach::Side::kHard &&
        !rules_.scene.options.replace.terminate_before_launch) {
      reason.message += "; --terminate-before-launch allows draining first";
    }
    return {.code = reason.code, .message = reason.message, .limit = reason.limit};
  }
  const auto& stranded = std::get<Stranded>(snag);
  const PodId pod = stranded.pods.front();
  const std::string name = kube::QualifiedName(rules_.scene.state.objects.pods[pod].meta);
  const auto kept = [&](const char* code, const char* why) {
    return Kept{.code = code, .message = absl::StrCat("pod ", name, " ", why), .pod = name};
  };
  switch (stranded.cause) {
    case Stranded::Cause::kWaitsForItsNode:
      return kept("NoPlaceForPod",
                  "would have no place while its node is there, and a PodDisruptionBudget would "
                  "hold up the drain");
    case Stranded::Cause::kToleratesDrain:
      return kept("ToleratesDrain",
                  "tolerates the cordon and the deletion taint, so it would be scheduled back onto "
                  "its node");
    case Stranded::Cause::kTolerantBacklog:
      return kept(
          "ToleratesDrain",
          "would leave its room to a pending pod that tolerates the cordon and the deletion taint");
    case Stranded::Cause::kSplitsSet:
      return kept("NoPlaceForPod",
                  "must share a node with others of its kind, and may land on one that has no room "
                  "for them");
    case Stranded::Cause::kBacklog:
      return kept("NoPlaceForPod", "would lose its room on the new node to pods that are pending");
    case Stranded::Cause::kNoRoom:
      break;
  }
  return kept("NoPlaceForPod", draft_.snapshot().home_of[pod] == node
                                   ? "would find no other place"
                                   : "would lose the place that the plan gives it");
}

}  // namespace plimsoll::autoscaler
