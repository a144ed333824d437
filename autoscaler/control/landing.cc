#include "autoscaler/control/landing.h"

#include <algorithm>

namespace plimsoll::autoscaler {
namespace {

// kube-scheduler retries a pod that it has refused once or twice within 2 s of a new node.
constexpr absl::Duration kLull = absl::Seconds(3);
constexpr absl::Duration kLongestWait = absl::Minutes(1);

}  // namespace

void Landing::Observe(const Pods& pending, const ClusterState& state) {
  // Some of the room will not come, and its pods must not wait for it.
  for (const NodeGroup& group : state.groups) {
    if (!group.backoff.empty() && groups_.contains(group.name)) pods_.clear();
  }
  const size_t before = pods_.size();
  absl::erase_if(pods_, [&](const std::string& pod) { return !pending.contains(pod); });
  const std::vector<kube::Node>& nodes = state.objects.nodes;
  const int64_t ready =
      std::count_if(nodes.begin(), nodes.end(), [](const kube::Node& node) { return node.ready; });
  if (ready > ready_nodes_ || pods_.size() < before) last_progress_ = state.now;
  ready_nodes_ = ready;
}

absl::Time Landing::WaitUntil(const std::vector<const kube::Pod*>& pods, absl::Time now) {
  const auto had_room = [&](const kube::Pod* pod) {
    return pods_.contains(kube::QualifiedName(pod->meta));
  };
  if (pods.empty() || !std::all_of(pods.begin(), pods.end(), had_room)) return absl::InfinitePast();
  first_wait_ = std::min(first_wait_, now);
  return std::min(last_progress_ + kLull, first_wait_ + kLongestWait);
}

}  // namespace plimsoll::autoscaler
