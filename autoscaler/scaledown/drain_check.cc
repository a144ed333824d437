#include "autoscaler/scaledown/drain_check.h"

#include "absl/algorithm/container.h"
#include "autoscaler/scaledown/drain_replay.h"

namespace plimsoll::autoscaler {

DrainCheck::DrainCheck(const ClusterModel& model, const std::vector<PodId>& incoming,
                       const std::vector<NodeId>& lingering, const std::vector<NodeId>& closed)
    : draft_(*model.snapshot),
      pdbs_(model, draft_),
      drain_rules_(model, pdbs_),
      limits_(model, 0, draft_),
      dependents_(*model.snapshot),
      constraints_({model, limits_, pdbs_, dependents_}),
      simulator_(constraints_, draft_) {
  // One that has been drained is about to go, and will then stop counting for spread.
  for (NodeId node = 0; node < draft_.registered_count(); ++node) {
    const absl::Span<const PodId> pods = model.snapshot->Residents(node);
    if (model.node_states[node] == NodeState::kLeaving && !absl::c_linear_search(lingering, node) &&
        absl::c_none_of(pods,
                        [&](PodId pod) { return model.snapshot->ShapeOf(pod).NeedsNewPlace(); }))
      draft_.RemoveNode(node);
  }
  Close(closed);
  simulator_.Schedule(incoming, {}, /*finish=*/true);
  constraints_.backlog = BacklogOf(model, draft_);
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
  const std::optional<PodsWithoutPlace> without_place =
      simulator_.WithoutPlaceDuringDrain({nodes}, arrived);
  if (without_place && ((reserved && without_place->cause == PodsWithoutPlace::Cause::kBacklog) ||
                        without_place->cause == PodsWithoutPlace::Cause::kSplitsSet))
    return simulator_.Describe(*without_place, nodes.front());
  if (!without_place || without_place->cause != PodsWithoutPlace::Cause::kWaitsForItsNode ||
      !draft_.snapshot().ShapeOf(without_place->pods.front()).DependsOnOrder())
    return std::nullopt;
  return simulator_.Describe(*without_place, nodes.front());
}

void DrainCheck::Close(const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) draft_.Cordon(node, 1);
}

void DrainCheck::Open(const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) draft_.Cordon(node, -1);
}

std::optional<Kept> DrainCheck::Move(std::vector<NodeId> nodes, EvictionOrder eviction_order) {
  std::erase_if(nodes, [&](NodeId node) { return draft_.IsRemoved(node); });
  if (nodes.empty()) return std::nullopt;
  Fork fork(draft_);
  if (const std::optional<Rejection> rejection = simulator_.MovePods({nodes}, eviction_order))
    return simulator_.Describe(*rejection, nodes.front());
  fork.Commit();
  return std::nullopt;
}

}  // namespace plimsoll::autoscaler
