#include "autoscaler/actuation/soft_taints.h"

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {

void UpdateSoftTaints(PlanningSession& session, const std::map<std::string, absl::Time>& unneeded,
                      const DisruptionOptions& options, const Clock& clock, Cluster& cluster) {
  const absl::Time deadline = clock.Now() + options.max_soft_taint_time;
  int32_t writes = 0;
  for (const kube::Node& node : session.state().objects.nodes) {
    const bool has = HasTaint(node, kube::kDeletionCandidateTaint);
    const auto since = unneeded.find(node.meta.name);
    if (has == (since != unneeded.end()) || IsBeingRemoved(node)) continue;
    if (++writes > options.max_soft_taints || clock.Now() > deadline) return;
    NodeEdit edit;
    if (has) {
      edit.remove_taints = {kube::kDeletionCandidateTaint};
    } else {
      edit.add_taints = {{kube::kDeletionCandidateTaint,
                          absl::StrCat(absl::ToUnixSeconds(since->second)),
                          kube::Taint::Effect::kPreferNoSchedule}};
    }
    // It is only a hint, and the next cycle tries again.
    cluster.EditNode(node.meta.name, edit).IgnoreError();
  }
}

}  // namespace plimsoll::autoscaler
