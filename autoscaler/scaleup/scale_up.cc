#include "autoscaler/scaleup/scale_up.h"

#include <algorithm>
#include <string>
#include <vector>

#include "autoscaler/scaleup/greedy_pass.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scaleup/price_bound.h"
#include "autoscaler/scaleup/reasons.h"
#include "autoscaler/scaleup/search.h"
#include "autoscaler/scaleup/variant_trial.h"

namespace plimsoll::autoscaler {
namespace {

// Removes the nodes that are leaving, and returns the pods that will be made again elsewhere.
std::vector<PodId> RemoveLeavingNodes(const ClusterModel& model, Draft& draft) {
  std::vector<PodId> pods;
  for (NodeId node = 0; node < draft.registered_count(); ++node) {
    if (model.node_states[node] != NodeState::kLeaving) continue;
    draft.RemoveNode(node);
    for (const PodId pod : model.snapshot->Residents(node)) {
      if (model.snapshot->ShapeOf(pod).NeedsNewPlace()) pods.push_back(pod);
    }
  }
  return pods;
}

// kube-scheduler is clearing a node for a nominated pod, so it counts as placed there.
bool PlaceIfNominated(const ClusterModel& model, PodId pod, Draft& draft) {
  const std::string& name = model.state.objects.pods[pod].nominated_node_name;
  if (name.empty() || !model.snapshot->ShapeOf(pod).takes_room) return false;
  const NodeId node = model.snapshot->FindNode(name);
  if (node == kNone || !model.TakesPods(node)) return false;
  draft.Place(pod, node);
  return true;
}

int32_t Shortfall(const ClusterModel::Group& group) {
  return std::max(group.spec->min_size - group.size, 0);
}

// Charges nodes for the groups that are below their minimum size, one each in turn, so that groups
// under one quota share it. `grown` has what they grow by already. Returns whether it added any.
bool GrowToMinimum(const ClusterModel& model, const Limits& limits, Draft& draft,
                   std::vector<int32_t>& grown) {
  bool any = false;
  for (bool progress = true; progress;) {
    progress = false;
    for (GroupId group = 0; group < grown.size(); ++group) {
      if (grown[group] >= Shortfall(model.groups[group]) ||
          limits.Headroom(draft, group, kNone, kube::ScaleReason::kMinSize) == 0)
        continue;
      const int64_t step = limits.Step(draft, group);
      limits.Grow(draft, group, step);
      grown[group] += static_cast<int32_t>(step);
      any = progress = true;
    }
  }
  return any;
}

std::vector<int32_t> Coming(const ClusterModel& model, const std::vector<int32_t>& grown) {
  std::vector<int32_t> coming;
  for (GroupId id = 0; id < grown.size(); ++id) {
    const ClusterModel::Group& group = model.groups[id];
    coming.push_back(group.kind == kNone ? 0 : group.coming + grown[id]);
  }
  return coming;
}

// Gives back those of the `grown` nodes that no pod and no minimum size needs. Returns whether any.
bool ReturnUnused(const PackingProblem& problem, const Purchase& purchase, Draft& draft,
                  std::vector<int32_t>& grown) {
  bool any = false;
  for (const Purchase::Node& node : purchase.nodes) {
    const ClusterModel::Group& group = problem.model.groups[node.group];
    if (!node.demands.empty() || group.spec->zero_or_max || grown[node.group] <= Shortfall(group))
      continue;
    problem.limits.Grow(draft, node.group, -1);
    --grown[node.group];
    any = true;
  }
  return any;
}

// Nodes for minimum sizes come first, since pods can use them, unless they would take quota that
// pods need.
Purchase Buy(const PackingProblem& problem, Draft& draft, std::vector<int32_t>& grown) {
  const ClusterModel& model = problem.model;
  Purchase for_pods = FindPurchase(problem, Coming(model, grown), draft);
  if (!model.options.scale_up.enforce_min_size) return for_pods;

  {
    Fork fork(draft);
    if (!GrowToMinimum(model, problem.limits, draft, grown)) return for_pods;
    Purchase after_minimum = FindPurchase(problem, Coming(model, grown), draft);
    if (after_minimum.placed >= for_pods.placed) {
      fork.Commit();
      return after_minimum;
    }
  }
  // The other way round. The pods are then placed again, since more nodes are more spread domains.
  grown.assign(grown.size(), 0);
  for (const Purchase::Node& node : for_pods.nodes) {
    if (!node.bought) continue;
    problem.limits.Grow(draft, node.group, 1);
    ++grown[node.group];
  }
  GrowToMinimum(model, problem.limits, draft, grown);
  while (true) {
    Purchase purchase = FindPurchase(problem, Coming(model, grown), draft);
    if (!ReturnUnused(problem, purchase, draft, grown)) return purchase;
  }
}

}  // namespace

int64_t MostNodesAdded(const ClusterModel& model) {
  int64_t nodes = std::ssize(model.snapshot->pending);
  for (NodeId node = 0; node < model.node_states.size(); ++node) {
    if (model.node_states[node] == NodeState::kLeaving)
      nodes += std::ssize(model.snapshot->Residents(node));
  }
  int64_t reach = 1;
  for (const ClusterModel::Group& group : model.groups) reach = std::max(reach, group.Reach());
  nodes *= reach;
  for (const ClusterModel::Group& group : model.groups) {
    nodes += group.spec->zero_or_max ? group.spec->max_size : Shortfall(group);
    nodes += group.coming - group.spec->upcoming;
  }
  return nodes;
}

void AddNodes(const ClusterModel& model, const Limits& limits, bool bounded, Draft& draft,
              Plan& plan) {
  std::vector<PodId> pods = RemoveLeavingNodes(model, draft);
  for (const PodId pod : model.snapshot->pending) {
    if (!PlaceIfNominated(model, pod, draft)) pods.push_back(pod);
  }
  const PackingProblem problem = BuildPackingProblem(model, limits, pods, draft);
  std::vector<int32_t> grown(model.groups.size());
  Purchase purchase = Buy(problem, draft, grown);
  TryVariants(problem, purchase, draft);
  // Nodes for a minimum size are not bought for pods, so a bound would say nothing of their price.
  if (bounded && std::count(grown.begin(), grown.end(), 0) == std::ssize(grown))
    plan.price_lower_bound = PriceLowerBound(problem, purchase, draft);
  Apply(problem, purchase, draft);
  std::vector<bool> for_pods(grown.size());
  for (const Purchase::Node& node : purchase.nodes) {
    grown[node.group] += node.bought ? 1 : 0;
    if (node.bought) for_pods[node.group] = true;
  }
  for (GroupId group = 0; group < grown.size(); ++group) {
    if (grown[group] == 0) continue;
    const ClusterModel::Group& own = model.groups[group];
    const bool for_minimum = !for_pods[group] && Shortfall(own) > 0 &&
                             (grown[group] <= Shortfall(own) || own.spec->zero_or_max);
    plan.scale_ups.push_back(
        {own.spec->name, grown[group],
         for_minimum ? kube::ScaleReason::kMinSize : kube::ScaleReason::kPendingPods});
  }
  plan.unschedulable = ExplainLeftovers(problem, purchase.left, draft);
}

}  // namespace plimsoll::autoscaler
