#include "autoscaler/scaleup/scale_up.h"

#include <algorithm>
#include <string>
#include <vector>

#include "autoscaler/scaleup/market.h"
#include "autoscaler/scaleup/pass.h"
#include "autoscaler/scaleup/price_bound.h"
#include "autoscaler/scaleup/reasons.h"
#include "autoscaler/scaleup/search.h"
#include "autoscaler/scaleup/trial.h"

namespace plimsoll::autoscaler {
namespace {

// Removes the nodes that are leaving, and returns the pods that will be made again elsewhere.
std::vector<PodId> RemoveLeavingNodes(const Scene& scene, Draft& draft) {
  std::vector<PodId> pods;
  for (NodeId node = 0; node < draft.registered_count(); ++node) {
    if (scene.node_states[node] != Scene::NodeState::kLeaving) continue;
    draft.RemoveNode(node);
    for (const PodId pod : scene.snapshot->Residents(node)) {
      if (scene.snapshot->ShapeOf(pod).NeedsNewPlace()) pods.push_back(pod);
    }
  }
  return pods;
}

// kube-scheduler is clearing a node for a nominated pod, so it counts as placed there.
bool PlaceIfNominated(const Scene& scene, PodId pod, Draft& draft) {
  const std::string& name = scene.state.objects.pods[pod].nominated_node_name;
  if (name.empty() || !scene.snapshot->ShapeOf(pod).takes_room) return false;
  const NodeId node = scene.snapshot->FindNode(name);
  if (node == kNone || !scene.TakesPods(node)) return false;
  draft.Place(pod, node);
  return true;
}

int32_t Shortfall(const Scene::Group& group) {
  return std::max(group.spec->min_size - group.size, 0);
}

// Charges nodes for the groups that are below their minimum size, one each in turn, so that groups
// under one quota share it. `grown` has what they grow by already. Returns whether it added any.
bool GrowToMinimum(const Scene& scene, const Limits& limits, Draft& draft,
                   std::vector<int32_t>& grown) {
  bool any = false;
  for (bool progress = true; progress;) {
    progress = false;
    for (GroupId group = 0; group < grown.size(); ++group) {
      if (grown[group] >= Shortfall(scene.groups[group]) || limits.Headroom(draft, group) == 0)
        continue;
      const int64_t step = limits.Step(draft, group);
      limits.Grow(draft, group, step);
      grown[group] += static_cast<int32_t>(step);
      any = progress = true;
    }
  }
  return any;
}

std::vector<int32_t> Coming(const Scene& scene, const std::vector<int32_t>& grown) {
  std::vector<int32_t> coming;
  for (GroupId id = 0; id < grown.size(); ++id) {
    const Scene::Group& group = scene.groups[id];
    coming.push_back(group.kind == kNone ? 0 : group.coming + grown[id]);
  }
  return coming;
}

// Gives back those of the `grown` nodes that no pod and no minimum size needs. Returns whether any.
bool ReturnUnused(const Market& market, const Purchase& purchase, Draft& draft,
                  std::vector<int32_t>& grown) {
  bool any = false;
  for (const Purchase::Node& node : purchase.nodes) {
    const Scene::Group& group = market.scene.groups[node.group];
    if (!node.demands.empty() || group.spec->zero_or_max || grown[node.group] <= Shortfall(group))
      continue;
    market.limits.Grow(draft, node.group, -1);
    --grown[node.group];
    any = true;
  }
  return any;
}

// Nodes for minimum sizes come first, since pods can use them, unless they would take quota that
// pods need.
Purchase Buy(const Market& market, Draft& draft, std::vector<int32_t>& grown) {
  const Scene& scene = market.scene;
  Purchase for_pods = FindPurchase(market, Coming(scene, grown), draft);
  if (!scene.options.scale_up.enforce_min_size) return for_pods;

  {
    Fork fork(draft);
    if (!GrowToMinimum(scene, market.limits, draft, grown)) return for_pods;
    Purchase after_minimum = FindPurchase(market, Coming(scene, grown), draft);
    if (after_minimum.placed >= for_pods.placed) {
      fork.Commit();
      return after_minimum;
    }
  }
  // The other way round. The pods are then placed again, since more nodes are more spread domains.
  grown.assign(grown.size(), 0);
  for (const Purchase::Node& node : for_pods.nodes) {
    if (!node.bought) continue;
    market.limits.Grow(draft, node.group, 1);
    ++grown[node.group];
  }
  GrowToMinimum(scene, market.limits, draft, grown);
  while (true) {
    Purchase purchase = FindPurchase(market, Coming(scene, grown), draft);
    if (!ReturnUnused(market, purchase, draft, grown)) return purchase;
  }
}

}  // namespace

int64_t MostNodesAdded(const Scene& scene) {
  int64_t nodes = std::ssize(scene.snapshot->pending);
  for (NodeId node = 0; node < scene.node_states.size(); ++node) {
    if (scene.node_states[node] == Scene::NodeState::kLeaving)
      nodes += std::ssize(scene.snapshot->Residents(node));
  }
  int64_t reach = 1;
  for (const Scene::Group& group : scene.groups) reach = std::max(reach, group.Reach());
  nodes *= reach;
  for (const Scene::Group& group : scene.groups) {
    nodes += group.spec->zero_or_max ? group.spec->max_size : Shortfall(group);
    nodes += group.coming - group.spec->upcoming;
  }
  return nodes;
}

void AddNodes(const Scene& scene, const Limits& limits, bool bounded, Draft& draft, Plan& plan) {
  std::vector<PodId> pods = RemoveLeavingNodes(scene, draft);
  for (const PodId pod : scene.snapshot->pending) {
    if (!PlaceIfNominated(scene, pod, draft)) pods.push_back(pod);
  }
  const Market market = OpenMarket(scene, limits, pods, draft);
  std::vector<int32_t> grown(scene.groups.size());
  Purchase purchase = Buy(market, draft, grown);
  TryVariants(market, purchase, draft);
  // Nodes for a minimum size are not bought for pods, so a bound would say nothing of their price.
  if (bounded && std::count(grown.begin(), grown.end(), 0) == std::ssize(grown))
    plan.price_lower_bound = PriceLowerBound(market, purchase, draft);
  Apply(market, purchase, draft);
  for (const Purchase::Node& node : purchase.nodes) grown[node.group] += node.bought ? 1 : 0;
  for (GroupId group = 0; group < grown.size(); ++group) {
    if (grown[group] > 0) plan.scale_ups.push_back({scene.groups[group].spec->name, grown[group]});
  }
  plan.unschedulable = ExplainLeftovers(market, purchase.left, draft);
}

}  // namespace plimsoll::autoscaler
