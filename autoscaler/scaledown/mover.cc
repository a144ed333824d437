#include "autoscaler/scaledown/mover.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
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

Mover::Mover(const Rules& rules, Draft& draft)
    : rules_(rules), draft_(draft), scheduler_(draft.snapshot(), ReadyNodes(rules.scene)) {}

std::optional<Snag> Mover::Make(Swap& swap, Pace pace) {
  Fork fork(draft_);
  if (std::optional<Snag> snag = Admit(swap, pace)) return snag;
  const bool launches = !swap.add.empty() && swap.order == Replacement::Order::kLaunchFirst;
  const Lineup lineup = launches ? Lineup::kLargestFirst : Lineup::kSmallestFirst;
  if (std::optional<Snag> snag = MovePods(swap, lineup)) return snag;
  fork.Commit();
  return std::nullopt;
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

// A ReplicaSet makes a new pod as soon as the old is evicted. Other controllers may wait until it
// has stopped, and a budget may hold the eviction back.
bool Mover::KeepsItsTurn(PodId pod) const {
  const std::optional<kube::OwnerReference>& owner =
      rules_.scene.state.objects.pods[pod].meta.controller;
  return owner && owner->kind == "ReplicaSet" && rules_.budgets.Covering(pod).empty();
}

void Mover::LineUp(std::vector<PodId>& pods, Lineup lineup) const {
  const bool largest_first =
      lineup == Lineup::kLargestFirst &&
      std::all_of(pods.begin(), pods.end(), [&](PodId pod) { return KeepsItsTurn(pod); });
  const auto key = [&](PodId pod) {
    const Shape& shape = draft_.snapshot().ShapeOf(pod);
    return std::tuple(-int64_t{shape.priority}, largest_first ? -shape.Bulk() : shape.Bulk(), pod);
  };
  std::sort(pods.begin(), pods.end(), [&](PodId a, PodId b) { return key(a) < key(b); });
}

// Returns the pods that found no place. Unless asked to `finish`, it stops at the first for which
// there can be none.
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
  const PodId pod = std::get<Stranded>(snag).pods.front();
  const std::string name = kube::QualifiedName(rules_.scene.state.objects.pods[pod].meta);
  const char* why = draft_.snapshot().home_of[pod] == node
                        ? " would find no other place"
                        : " would lose the place that the plan gives it";
  return {.code = "NoPlaceForPod", .message = absl::StrCat("pod ", name, why), .pod = name};
}

}  // namespace plimsoll::autoscaler
