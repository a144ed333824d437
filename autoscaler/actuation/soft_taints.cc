#include "autoscaler/actuation/soft_taints.h"

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {

void UpdateSoftTaints(PlanningSession& session, const std::map<std::string, absl::Time>& unneeded,
                      const DisruptionOptions& options, const Clock& clock, Cluster& cluster) {
  const absl::Time deadline = clock.Now() + options.max_soft_taint_time;
  int32_t writes = 0;
  // Returns whether there may be another write.
  const auto write = [&](const kube::Node& node, const NodeEdit& edit) {
    if (IsBeingRemoved(node)) return true;
    if (++writes > options.max_soft_taints || clock.Now() > deadline) return false;
    // It is only a hint, and the next cycle tries again.
    cluster.EditNode(node.meta.name, edit).IgnoreError();
    return true;
  };
  for (const kube::Node* node : session.nodes().soft_tainted) {
    if (unneeded.contains(node->meta.name)) continue;
    if (!write(*node, {.remove_taints = {kube::kDeletionCandidateTaint}})) return;
  }
  for (const auto& [name, since] : unneeded) {
    const kube::Node* node = session.FindNode(name);
    if (node == nullptr || HasTaint(*node, kube::kDeletionCandidateTaint)) continue;
    const kube::Taint taint = {kube::kDeletionCandidateTaint,
                               absl::StrCat(absl::ToUnixSeconds(since)),
                               kube::Taint::Effect::kPreferNoSchedule};
    if (!write(*node, {.add_taints = {taint}})) return;
  }
}

}  // namespace plimsoll::autoscaler
