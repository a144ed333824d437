#include "autoscaler/scaleup/reasons.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/scaleup/colocation.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/wording.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kDoesNotFit[] = "DoesNotFit";

// `node` is a new node of the group, or kNone if it has no template.
std::optional<Reason> Judge(const PackingProblem& problem, WaitingPod waiting,
                            const NodeGroup& group, NodeId node,
                            const std::optional<Reason>& obstacle, const Draft& draft) {
  const auto [demand, pod] = waiting;
  if (std::optional<Reason> ineligible = problem.demands[demand].ineligible) {
    ineligible->node_group = group.name;
    return ineligible;
  }
  if (node == kNone)
    return Reason{group.name, "NoTemplate", "the group has no template and no member"};
  const Shape& shape = problem.ShapeOf(demand);
  const Filter refuser = FirstFailingFilter(draft, shape, node);
  if (refuser == Filter::kPasses && problem.demands[demand].IsBarredFrom(group)) {
    return Reason{group.name, "Backoff",
                  "the last node added for this workload did not take its pods"};
  }
  if (refuser == Filter::kPasses && !HasRoomForSet(draft, problem.demands[demand], node))
    return Reason{group.name, kDoesNotFit,
                  "the node lacks room for all the pods that must share it"};
  if (refuser == Filter::kPasses) return obstacle;
  return Reason{group.name, kDoesNotFit, DescribeRefusal(draft, pod, node, refuser)};
}

std::vector<std::optional<Reason>> JudgeKind(const PackingProblem& problem,
                                             const std::vector<WaitingPod>& pods, GroupId group,
                                             TemplateId kind, Draft& draft) {
  const std::optional<Reason> obstacle =
      problem.limits.Obstacle(draft, group, kind, problem.reason);
  const Fork fork(draft);
  const NodeId node = kind == kNone ? kNone : draft.AddNode(kind);
  std::vector<std::optional<Reason>> reasons;
  for (const WaitingPod pod : pods)
    reasons.push_back(
        Judge(problem, pod, *problem.model.groups[group].spec, node, obstacle, draft));
  return reasons;
}

bool IsMisfit(const std::optional<Reason>& reason) { return reason && reason->code == kDoesNotFit; }

// The verdict of the variant that comes nearest to taking the pod, the largest of equals.
std::vector<std::optional<Reason>> JudgeVariants(const PackingProblem& problem,
                                                 const std::vector<WaitingPod>& pods, GroupId id,
                                                 Draft& draft) {
  const ClusterModel::Group& group = problem.model.groups[id];
  std::vector<TemplateId> kinds = group.variant_kinds;
  std::erase(kinds, kNone);
  const std::vector<Snapshot::Template>& templates = draft.snapshot().templates;
  std::stable_sort(kinds.begin(), kinds.end(), [&](TemplateId a, TemplateId b) {
    return templates[b].row.allocatable < templates[a].row.allocatable;
  });
  std::vector<std::optional<Reason>> best = JudgeKind(problem, pods, id, kinds.front(), draft);
  for (size_t k = 1; k < kinds.size(); ++k) {
    std::vector<std::optional<Reason>> reasons = JudgeKind(problem, pods, id, kinds[k], draft);
    for (size_t i = 0; i < best.size(); ++i) {
      if (!reasons[i] || (IsMisfit(best[i]) && !IsMisfit(reasons[i])))
        best[i] = std::move(reasons[i]);
    }
  }
  if (group.picks) return best;
  const Fork fork(draft);
  const NodeId sure = draft.AddNode(group.kind);
  for (size_t i = 0; i < best.size(); ++i) {
    if (best[i] || Fits(draft, problem.ShapeOf(pods[i].demand), sure)) continue;
    best[i] = Reason{group.spec->name, kVariantUnsure,
                     "only some of the group's variants would take it, so the group is tried with "
                     "a few nodes at a time, and only if no other is sure to"};
  }
  return best;
}

std::vector<Reason> ReasonsFrom(const PackingProblem& problem, DemandId demand,
                                std::vector<std::optional<Reason>> verdicts) {
  std::vector<Reason> reasons;
  for (GroupId group = 0; group < verdicts.size(); ++group) {
    reasons.push_back(
        std::move(verdicts[group])
            .value_or(Reason{problem.model.groups[group].spec->name, kDoesNotFit,
                             "another node would upset the spread of the pods that are placed"}));
  }
  if (reasons.empty()) {
    reasons.push_back(problem.demands[demand].ineligible.value_or(
        Reason{"", "NoNodeGroups", "no node has room, and there is no node group"}));
  }
  return reasons;
}

bool HaveSameMessage(const Reason& a, const Reason& b) { return a.message == b.message; }

}  // namespace

std::vector<std::vector<std::optional<Reason>>> JudgeGroups(const PackingProblem& problem,
                                                            const std::vector<WaitingPod>& pods,
                                                            Draft& draft) {
  std::vector<std::vector<std::optional<Reason>>> reasons(pods.size());
  for (GroupId id = 0; id < problem.model.groups.size() && !pods.empty(); ++id) {
    const ClusterModel::Group& group = problem.model.groups[id];
    std::vector<std::optional<Reason>> verdicts =
        group.variant_kinds.empty() ? JudgeKind(problem, pods, id, group.kind, draft)
                                    : JudgeVariants(problem, pods, id, draft);
    for (size_t i = 0; i < pods.size(); ++i) reasons[i].push_back(std::move(verdicts[i]));
  }
  return reasons;
}

std::vector<Unschedulable> ExplainLeftovers(const PackingProblem& problem,
                                            const std::vector<std::vector<PodId>>& left,
                                            Draft& draft) {
  std::vector<WaitingPod> pods;
  for (DemandId id = 0; id < left.size(); ++id) {
    if (left[id].empty()) continue;
    pods.push_back({id, left[id].back()});
    const VolumeNeeds* volumes = problem.ShapeOf(id).volumes;
    if (volumes == nullptr || (volumes->binding.empty() && volumes->zones.empty())) continue;
    // A reason may name the pod's own volume.
    for (size_t i = left[id].size() - 1; i-- > 0;) pods.push_back({id, left[id][i]});
  }
  std::vector<std::vector<std::optional<Reason>>> judged = JudgeGroups(problem, pods, draft);

  std::vector<Unschedulable> result;
  for (size_t i = 0; i < pods.size(); ++i) {
    const auto [demand, pod] = pods[i];
    std::vector<Reason> reasons = ReasonsFrom(problem, demand, std::move(judged[i]));
    const bool follows = i > 0 && pods[i - 1].demand == demand;
    if (!follows || !absl::c_equal(reasons, result.back().reasons, HaveSameMessage))
      result.push_back({.reasons = std::move(reasons)});
    const bool stands_for_all = !follows && (i + 1 == pods.size() || pods[i + 1].demand != demand);
    for (const PodId each : stands_for_all ? left[demand] : std::vector{pod})
      result.back().pods.push_back(kube::QualifiedName(draft.snapshot().PodAt(each).meta));
  }
  for (Unschedulable& entry : result) std::sort(entry.pods.begin(), entry.pods.end());
  std::sort(result.begin(), result.end(),
            [](const Unschedulable& a, const Unschedulable& b) { return a.pods[0] < b.pods[0]; });
  return result;
}

}  // namespace plimsoll::autoscaler
