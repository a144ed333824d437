#include <algorithm>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/planner/normalized_state.h"
#include "autoscaler/planner/planning_session.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scaleup/reasons.h"
#include "autoscaler/scaleup/scale_up.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/requests.h"
#include "autoscaler/scheduling/wording.h"
#include "plimsoll/autoscaler/planner.h"

namespace plimsoll::autoscaler {
namespace {

absl::StatusOr<PodId> FindPendingPod(const std::vector<kube::Pod>& pods, const std::string& name) {
  const auto pod = std::find_if(pods.begin(), pods.end(), [&](const kube::Pod& candidate) {
    return name.ends_with(candidate.meta.name) && kube::QualifiedName(candidate.meta) == name;
  });
  if (pod == pods.end()) return absl::InvalidArgumentError(absl::StrCat("there is no pod ", name));
  if (kube::IsPending(*pod)) return static_cast<PodId>(pod - pods.begin());
  std::string why = "is held by a scheduling gate";
  if (!pod->node_name.empty()) why = "is on node " + pod->node_name;
  if (pod->meta.deleted) why = "is being deleted";
  if (pod->phase == kube::Pod::Phase::kFinished) why = "has finished";
  return absl::InvalidArgumentError(absl::StrCat("pod ", name, " is not pending: it ", why));
}

// Whether a gang can be completed is a question for the whole plan.
void NoteIncompleteGang(const NormalizedState& normalized, std::string_view pod,
                        std::vector<Verdict>& groups) {
  PlanningSession session(normalized.state(), normalized.options());
  for (const Unschedulable& stuck : session.ScaleUpPlan().unschedulable) {
    const Reason& reason = stuck.reasons.front();
    if (reason.code != "GangIncomplete" || !absl::c_linear_search(stuck.pods, pod)) continue;
    for (Verdict& group : groups) {
      if (group.fits) group = {group.name, false, reason.code, reason.message};
    }
  }
}

}  // namespace

absl::StatusOr<PodExplanation> ExplainPod(const ClusterState& state, std::string_view pod,
                                          const PlanOptions& options) {
  const absl::StatusOr<PodId> id = FindPendingPod(state.objects.pods, std::string(pod));
  if (!id.ok()) return id.status();
  const NormalizedState normalized(state, options);
  const InFlight none;
  const ClusterModel model =
      BuildModel(normalized.state(), normalized.options(), View::kAsItStands, none);
  Draft draft(*model.snapshot);
  const Shape& shape = model.snapshot->ShapeOf(*id);

  PodExplanation explanation = {.requests = PodRequests(state.objects.pods[*id].spec)};
  for (NodeId node = 0; node < draft.node_count(); ++node) {
    const Filter refuser = FirstFailingFilter(draft, shape, node);
    explanation.nodes.push_back({draft.RowOf(node).node->meta.name, refuser == Filter::kPasses,
                                 FilterName(refuser), DescribeRefusal(draft, *id, node, refuser)});
  }

  const Limits limits(model, MostNodesAdded(model), draft);
  const PackingProblem problem = BuildPackingProblem(model, limits, {*id}, draft);
  const std::vector<std::optional<Reason>> reasons =
      JudgeGroups(problem, {{0, *id}}, draft).front();
  const std::vector<GroupId>& sure = problem.demands[0].groups;
  const auto unsure = [&](GroupId group) {
    return reasons[group] && reasons[group]->code == kVariantUnsure;
  };
  const bool any_sure = std::any_of(
      sure.begin(), sure.end(), [&](GroupId group) { return !reasons[group] || unsure(group); });
  for (GroupId group = 0; group < reasons.size(); ++group) {
    const NodeGroup& spec = *model.groups[group].spec;
    // A plan buys the zones that spread calls for, and tries an unsure group for want of another.
    const bool tried = unsure(group) && (std::count(sure.begin(), sure.end(), group) > 0 ||
                                         (!any_sure && !spec.zero_or_max));
    Reason reason = reasons[group].value_or(Reason{});
    if (tried)
      reason.message =
          "only some of the group's variants would take it, so the group will be tried with a few "
          "nodes";
    explanation.node_groups.push_back(
        {spec.name, !reasons[group] || tried, reason.code, reason.message});
  }
  if (!state.objects.pods[*id].spec.pod_group.empty())
    NoteIncompleteGang(normalized, pod, explanation.node_groups);
  return explanation;
}

}  // namespace plimsoll::autoscaler
