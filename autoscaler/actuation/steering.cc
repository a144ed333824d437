#include "autoscaler/actuation/steering.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

// How long a node that is ready holds room for its pods. kube-scheduler tries a pod again within
// 10 s, and then needs about 20 s for each thousand. One that still waits has another obstacle.
constexpr absl::Duration kTimeToBind = absl::Minutes(1);

bool HasNodesOnTheWay(const ClusterModel& model, const Draft& draft) {
  return draft.node_count() > draft.registered_count() ||
         absl::c_linear_search(model.node_states, NodeState::kStarting);
}

// Their new nodes are kept for the pods of the nodes that they replace.
std::set<std::string> GroupsInReplacements(const InFlight& in_flight) {
  std::set<std::string> groups;
  for (const InFlight::Step& step : in_flight.steps) {
    for (const ScaleUp& up : step.launched) groups.insert(up.node_group);
    for (const ScaleUp& up : step.held) groups.insert(up.node_group);
  }
  return groups;
}

// The groups whose new nodes a pod could use, had a limit left room for it, with its priority.
// Which of its equals run is for kube-scheduler to say, since a plan may leave a whole workload
// out.
std::set<std::pair<std::string, int32_t>> ContestedGroups(const Plan& plan,
                                                          const Steering::Pods& pending) {
  std::set<std::pair<std::string, int32_t>> contested;
  for (const Unschedulable& stuck : plan.unschedulable) {
    std::set<int32_t> priorities;
    for (const std::string& name : stuck.pods) {
      if (const kube::Pod* pod = FindOr(pending, name)) priorities.insert(pod->spec.priority);
    }
    for (const Reason& reason : stuck.reasons) {
      if (!reason.limit && reason.code != "MaxSizeReached") continue;
      for (const int32_t priority : priorities) contested.emplace(reason.node_group, priority);
    }
  }
  return contested;
}

}  // namespace

bool Steering::AwaitsNodes() const {
  return absl::c_any_of(placements_, [](const Placement& each) { return each.node.empty(); });
}

bool Steering::IsOpen(const ClusterModel& model, const std::string& name) {
  const NodeId node = model.snapshot->FindNode(name);
  const absl::Time now = model.state.now;
  if (model.node_states[node] == NodeState::kStarting) {
    open_until_[name] = absl::InfiniteFuture();
    return true;
  }
  // It may have become ready between two cycles.
  if (RegisteredSince(model.NodeOf(node), now - kTimeToBind))
    open_until_.emplace(name, absl::InfiniteFuture());
  absl::Time* until = FindOrNull(open_until_, name);
  if (until == nullptr) return false;
  *until = std::min(*until, now + kTimeToBind);
  if (now < *until) next_timeout_ = std::min(next_timeout_, *until);
  return now < *until;
}

void Steering::Follow(PlanningSession& session, const Pods& pending) {
  if (!enabled_) return;
  const ClusterModel& model = session.model();
  if (placements_.empty() && !HasNodesOnTheWay(model, session.ScaleUpDraft())) return Stop();
  std::erase_if(open_until_, [&](const auto& entry) {
    const NodeId node = model.snapshot->FindNode(entry.first);
    return node == kNone || !model.IsNew(node);
  });
  const std::set<std::string> replacing = GroupsInReplacements(session.in_flight());
  const auto contested = ContestedGroups(session.ScaleUpPlan(), pending);
  const DisplacedPods::Pods waiting = displaced_.Waiting();
  const absl::flat_hash_set<const kube::Pod*> displaced(waiting.begin(), waiting.end());
  auto ours = std::exchange(nominated_, {});

  next_timeout_ = absl::InfiniteFuture();
  holds_room_ = false;
  placements_.clear();
  std::vector<Nomination> nominations;
  for (Placement& placement : session.Placements()) {
    const kube::Pod* pod = FindOr(pending, placement.pod);
    if (pod == nullptr || !pod->spec.pod_group.empty() || GoesWithNode(*pod)) continue;
    // Any other nomination is a preemption's, or a replacement's.
    std::vector<std::string>& nodes = ours[placement.pod];
    if (!pod->nominated_node_name.empty() &&
        !absl::c_linear_search(nodes, pod->nominated_node_name))
      continue;
    std::string group = placement.node_group;
    if (!placement.node.empty()) {
      const GroupId id = model.group_of[model.snapshot->FindNode(placement.node)];
      if (id == kNone) continue;
      group = model.groups[id].spec->name;
    }
    if (replacing.contains(group) || (!replacing.empty() && displaced.contains(pod))) continue;
    if (contested.contains({group, pod->spec.priority})) continue;
    if (!placement.node.empty()) {
      if (!IsOpen(model, placement.node)) continue;
      nominations.push_back({pod, placement.node});
      holds_room_ = holds_room_ || pod->nominated_node_name == placement.node;
      if (!absl::c_linear_search(nodes, placement.node)) nodes.push_back(placement.node);
    }
    if (!nodes.empty()) nominated_[placement.pod] = std::move(nodes);
    placements_.push_back(std::move(placement));
  }
  // If the writes fall behind, it is best that the pods which land anywhere are the small ones.
  const auto bulk = [&](const Nomination& each) {
    const auto id = static_cast<PodId>(each.pod - model.state.objects.pods.data());
    return model.snapshot->ShapeOf(id).Bulk();
  };
  absl::c_stable_sort(nominations, [&](const auto& a, const auto& b) { return bulk(a) > bulk(b); });
  cluster_.Steer(nominations);
}

void Steering::Stop() {
  placements_.clear();
  nominated_.clear();
  next_timeout_ = absl::InfiniteFuture();
  holds_room_ = false;
  cluster_.Steer({});
}

}  // namespace plimsoll::autoscaler
