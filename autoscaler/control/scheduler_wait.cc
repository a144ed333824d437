#include "autoscaler/control/scheduler_wait.h"

#include <algorithm>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "autoscaler/model/cluster_model.h"

namespace plimsoll::autoscaler {
namespace {

// kube-scheduler retries a pod that it has refused once or twice within 2 s of a new node.
constexpr absl::Duration kLull = absl::Seconds(3);
constexpr absl::Duration kLongestWait = absl::Minutes(1);

bool AnyStarting(const std::set<std::string>& groups, const ClusterState& state,
                 const PlanOptions& options) {
  absl::flat_hash_map<std::string_view, const NodeGroup*> group_of;
  for (const NodeGroup& group : state.groups) {
    if (!groups.contains(group.name)) continue;
    for (const std::string& member : group.members) group_of[member] = &group;
  }
  return absl::c_any_of(state.objects.nodes, [&](const kube::Node& node) {
    const auto group = group_of.find(node.meta.name);
    return group != group_of.end() &&
           StateOf(node, group->second, state, options) == NodeState::kStarting;
  });
}

}  // namespace

void SchedulerWait::Observe(const Pods& pending, PlanningSession& session) {
  const ClusterState& state = session.state();
  // Some of the room will not come, and its pods must not wait for it.
  for (const NodeGroup& group : state.groups) {
    if (!group.backoff.empty() && groups_.contains(group.name)) pods_.clear();
  }
  const size_t before = pods_.size();
  absl::erase_if(pods_, [&](const std::string& pod) { return !pending.contains(pod); });
  const int64_t ready = session.nodes().ready;
  if (ready > ready_nodes_ || pods_.size() < before) last_progress_ = state.now;
  ready_nodes_ = ready;
  any_bound_ |= pods_.size() < before;
  any_starting_ = !pods_.empty() && AnyStarting(groups_, state, session.options());
}

absl::Time SchedulerWait::WaitUntil(const std::vector<const kube::Pod*>& pods, absl::Time now) {
  const auto had_room = [&](const kube::Pod* pod) {
    return pods_.contains(kube::QualifiedName(pod->meta));
  };
  if (pods.empty() || !std::all_of(pods.begin(), pods.end(), had_room)) return absl::InfinitePast();
  // Until a pod is bound, nothing speaks against the purchase. A node starts for only so long.
  if (any_starting_ && !any_bound_) return now + kLongestWait;
  first_wait_ = std::min(first_wait_, now);
  return std::min(any_starting_ ? absl::InfiniteFuture() : last_progress_ + kLull,
                  first_wait_ + kLongestWait);
}

}  // namespace plimsoll::autoscaler
