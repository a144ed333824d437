#include "autoscaler/scaleup/scale_up.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "autoscaler/scaleup/awaited_daemons.h"
#include "autoscaler/scaleup/buffers.h"
#include "autoscaler/scaleup/buyer.h"
#include "autoscaler/scaleup/earlier_placements.h"
#include "autoscaler/scaleup/pending_pods.h"
#include "autoscaler/scaleup/provisioning.h"
#include "autoscaler/scheduling/filters.h"
#include "base/lookup.h"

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

bool HasPodsToPreempt(const Snapshot& snapshot, NodeId node, const Shape& shape) {
  return absl::c_any_of(snapshot.Residents(node), [&](PodId pod) {
    return snapshot.ShapeOf(pod).terminating || snapshot.ShapeOf(pod).priority < shape.priority;
  });
}

// kube-scheduler is clearing a node for a nominated pod, so it counts as placed there. On a new
// node the nomination may be steering's instead, and other pods may have taken the room since.
bool PlaceIfNominated(const ClusterModel& model, PodId pod, Draft& draft) {
  const std::string& name = model.state.objects.pods[pod].nominated_node_name;
  if (name.empty() || !model.snapshot->ShapeOf(pod).takes_room) return false;
  const NodeId node = model.snapshot->FindNode(name);
  if (node == kNone || !model.TakesPods(node)) return false;
  const Shape& shape = model.snapshot->ShapeOf(pod);
  const bool may_clear = shape.pod->spec.may_preempt &&
                         (!model.IsNew(node) || HasPodsToPreempt(*model.snapshot, node, shape));
  if (!may_clear && !Fits(draft, shape, node)) return false;
  draft.Place(pod, node);
  return true;
}

}  // namespace

int64_t MostNodesAdded(const ClusterModel& model) {
  int64_t nodes = std::ssize(model.snapshot->pending) + std::ssize(model.snapshot->stand_ins);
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
  ReserveForAwaitedDaemons(model, draft);
  absl::flat_hash_map<std::string_view, std::string_view> steered;
  for (const Placement& placement : model.in_flight.placements)
    steered[placement.pod] = placement.node;
  const auto is_steered = [&](const kube::Pod& pod) {
    return !steered.empty() && !pod.nominated_node_name.empty() &&
           FindOr(steered, kube::QualifiedName(pod.meta)) == pod.nominated_node_name;
  };
  for (const PodId pod : model.snapshot->pending) {
    if (is_steered(model.snapshot->PodAt(pod)) || !PlaceIfNominated(model, pod, draft))
      pods.push_back(pod);
  }

  Buyer buyer(model, limits, draft);
  std::vector<OverQuota> requests_over_quota;
  const auto provision = [&](bool begun) {
    for (const StandIns& each : model.stand_ins) {
      if (each.kind != StandIns::Kind::kBuffer && (each.kind == StandIns::Kind::kBegun) == begun)
        plan.provisioning_requests.push_back(Provision(each, buyer, requests_over_quota));
    }
  };
  provision(/*begun=*/true);
  KeepEarlierPlacements(pods, buyer);
  std::vector<OverQuota> over_quota =
      BuyForPods(std::move(pods), bounded && model.stand_ins.empty(), buyer, plan);
  provision(/*begun=*/false);
  over_quota.insert(over_quota.end(), requests_over_quota.begin(), requests_over_quota.end());
  FillBuffers(over_quota, buyer, plan);

  plan.scale_ups = buyer.Finish();
  std::sort(plan.provisioning_requests.begin(), plan.provisioning_requests.end(),
            [](const auto& a, const auto& b) { return a.request < b.request; });
}

}  // namespace plimsoll::autoscaler
