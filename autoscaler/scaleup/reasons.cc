#include "autoscaler/scaleup/reasons.h"

#include <algorithm>
#include <utility>

#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/wording.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kDoesNotFit[] = "DoesNotFit";

// `node` is a new node of the group, or kNone if it has no template.
std::optional<Reason> Judge(const Market& market, DemandId demand, const NodeGroup& group,
                            NodeId node, const std::optional<Reason>& obstacle,
                            const Draft& draft) {
  if (std::optional<Reason> veto = market.demands[demand].veto) {
    veto->node_group = group.name;
    return veto;
  }
  if (node == kNone)
    return Reason{group.name, "NoTemplate", "the group has no template and no member"};
  const Shape& shape = market.ShapeOf(demand);
  const Filter refuser = Refuser(draft, shape, node);
  if (refuser == Filter::kPasses && market.demands[demand].IsBarredFrom(group)) {
    return Reason{group.name, "Backoff",
                  "the last node added for this workload did not take its pods"};
  }
  if (refuser == Filter::kPasses) return obstacle;
  return Reason{group.name, kDoesNotFit, DescribeRefusal(draft, shape, node, refuser)};
}

std::vector<std::optional<Reason>> JudgeKind(const Market& market,
                                             const std::vector<DemandId>& demands, GroupId group,
                                             TemplateId kind, Draft& draft) {
  const std::optional<Reason> obstacle = market.limits.Obstacle(draft, group, kind);
  const Fork fork(draft);
  const NodeId node = kind == kNone ? kNone : draft.AddNode(kind);
  std::vector<std::optional<Reason>> reasons;
  for (const DemandId demand : demands)
    reasons.push_back(
        Judge(market, demand, *market.scene.groups[group].spec, node, obstacle, draft));
  return reasons;
}

bool IsMisfit(const std::optional<Reason>& reason) { return reason && reason->code == kDoesNotFit; }

// The verdict of the variant that comes nearest to taking the pod, the largest of equals.
std::vector<std::optional<Reason>> JudgeVariants(const Market& market,
                                                 const std::vector<DemandId>& demands, GroupId id,
                                                 Draft& draft) {
  const Scene::Group& group = market.scene.groups[id];
  std::vector<TemplateId> kinds = group.variant_kinds;
  std::erase(kinds, kNone);
  const std::vector<Snapshot::Template>& templates = draft.snapshot().templates;
  std::stable_sort(kinds.begin(), kinds.end(), [&](TemplateId a, TemplateId b) {
    return templates[b].row.allocatable < templates[a].row.allocatable;
  });
  std::vector<std::optional<Reason>> best = JudgeKind(market, demands, id, kinds.front(), draft);
  for (size_t k = 1; k < kinds.size(); ++k) {
    std::vector<std::optional<Reason>> reasons = JudgeKind(market, demands, id, kinds[k], draft);
    for (size_t i = 0; i < best.size(); ++i) {
      if (!reasons[i] || (IsMisfit(best[i]) && !IsMisfit(reasons[i])))
        best[i] = std::move(reasons[i]);
    }
  }
  if (group.picks) return best;
  const Fork fork(draft);
  const NodeId sure = draft.AddNode(group.kind);
  for (size_t i = 0; i < best.size(); ++i) {
    if (best[i] || Fits(draft, market.ShapeOf(demands[i]), sure)) continue;
    best[i] = Reason{group.spec->name, kVariantUnsure,
                     "only some of the group's variants would take it, so the group is tried with "
                     "a few nodes at a time, and only if no other is sure to"};
  }
  return best;
}

}  // namespace

std::vector<std::vector<std::optional<Reason>>> JudgeGroups(const Market& market,
                                                            const std::vector<DemandId>& demands,
                                                            Draft& draft) {
  std::vector<std::vector<std::optional<Reason>>> reasons(demands.size());
  for (GroupId id = 0; id < market.scene.groups.size() && !demands.empty(); ++id) {
    const Scene::Group& group = market.scene.groups[id];
    std::vector<std::optional<Reason>> verdicts =
        group.variant_kinds.empty() ? JudgeKind(market, demands, id, group.kind, draft)
                                    : JudgeVariants(market, demands, id, draft);
    for (size_t i = 0; i < demands.size(); ++i) reasons[i].push_back(std::move(verdicts[i]));
  }
  return reasons;
}

std::vector<Unschedulable> ExplainLeftovers(const Market& market,
                                            const std::vector<std::vector<PodId>>& left,
                                            Draft& draft) {
  std::vector<DemandId> demands;
  for (DemandId id = 0; id < left.size(); ++id) {
    if (!left[id].empty()) demands.push_back(id);
  }
  std::vector<std::vector<std::optional<Reason>>> judged = JudgeGroups(market, demands, draft);

  std::vector<Unschedulable> result(demands.size());
  for (size_t i = 0; i < demands.size(); ++i) {
    Unschedulable& entry = result[i];
    for (const PodId pod : left[demands[i]]) {
      entry.pods.push_back(kube::QualifiedName(market.scene.state.objects.pods[pod].meta));
    }
    std::sort(entry.pods.begin(), entry.pods.end());
    for (GroupId group = 0; group < judged[i].size(); ++group) {
      entry.reasons.push_back(
          std::move(judged[i][group])
              .value_or(Reason{market.scene.groups[group].spec->name, kDoesNotFit,
                               "another node would upset the spread of the pods that are placed"}));
    }
    if (entry.reasons.empty()) {
      entry.reasons.push_back(market.demands[demands[i]].veto.value_or(
          Reason{"", "NoNodeGroups", "no node has room, and there is no node group"}));
    }
  }
  std::sort(result.begin(), result.end(),
            [](const Unschedulable& a, const Unschedulable& b) { return a.pods[0] < b.pods[0]; });
  return result;
}

}  // namespace plimsoll::autoscaler
