#include "autoscaler/scaledown/recheck.h"

#include "absl/algorithm/container.h"
#include "autoscaler/scaledown/drain_replay.h"

namespace plimsoll::autoscaler {

DrainCheck::DrainCheck(const Scene& scene, const std::vector<PodId>& incoming,
                       const std::vector<NodeId>& lingering, const std::vector<NodeId>& closed)
    : draft_(*scene.snapshot),
      budgets_(scene, draft_),
      drain_rules_(scene, budgets_),
      limits_(scene, 0, draft_),
      dependents_(*scene.snapshot),
      rules_({scene, limits_, budgets_, dependents_}),
      mover_(rules_, draft_) {
  // One that has been drained is about to go, and will then stop counting for spread.
  for (NodeId node = 0; node < draft_.registered_count(); ++node) {
    const absl::Span<const PodId> pods = scene.snapshot->Residents(node);
    if (scene.node_states[node] == Scene::NodeState::kLeaving &&
        !absl::c_linear_search(lingering, node) && absl::c_none_of(pods, [&](PodId pod) {
          return scene.snapshot->ShapeOf(pod).NeedsNewPlace();
        }))
      draft_.RemoveNode(node);
  }
  Close(closed);
  mover_.Schedule(incoming, {}, /*finish=*/true);
  rules_.backlog = BacklogOf(scene, draft_);
}

std::optional<Kept> DrainCheck::Blocker(const std::vector<NodeId>& nodes) const {
  for (const NodeId node : nodes) {
    if (std::optional<Kept> kept = drain_rules_.Blocker(node)) return kept;
  }
  return std::nullopt;
}

std::optional<Kept> DrainCheck::Stall(const std::vector<NodeId>& nodes,
                                      const std::vector<NodeId>& arrived, bool reserved) {
  if (nodes.empty() || absl::c_any_of(nodes, [&](NodeId node) { return draft_.IsRemoved(node); }))
    return std::nullopt;
  const std::optional<Stranded> stranded = mover_.StrandedOnTheWay({nodes}, arrived);
  if (stranded && ((reserved && stranded->cause == Stranded::Cause::kBacklog) ||
                   stranded->cause == Stranded::Cause::kSplitsSet))
    return mover_.Describe(*stranded, nodes.front());
  if (!stranded || stranded->cause != Stranded::Cause::kWaitsForItsNode ||
      !draft_.snapshot().ShapeOf(stranded->pods.front()).DependsOnOrder())
    return std::nullopt;
  return mover_.Describe(*stranded, nodes.front());
}

void DrainCheck::Close(const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) draft_.Cordon(node, 1);
}

void DrainCheck::Open(const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) draft_.Cordon(node, -1);
}

std::optional<Kept> DrainCheck::Move(std::vector<NodeId> nodes, Lineup lineup) {
  std::erase_if(nodes, [&](NodeId node) { return draft_.IsRemoved(node); });
  if (nodes.empty()) return std::nullopt;
  Fork fork(draft_);
  if (const std::optional<Snag> snag = mover_.MovePods({nodes}, lineup))
    return mover_.Describe(*snag, nodes.front());
  fork.Commit();
  return std::nullopt;
}

}  // namespace plimsoll::autoscaler
