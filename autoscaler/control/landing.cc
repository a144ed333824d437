#include "autoscaler/control/landing.h"

#include <algorithm>

namespace plimsoll::autoscaler {
namespace {

// kube-scheduler retries a pod that it has refused once or twice within 2 s of a new node.
constexpr absl::Duration kLull = absl::Seconds(3);
constexpr absl::Duration kLongestWait = absl::Minutes(1);

}  // namespace

void Landing::Observe(const Pods& pending, size_t ready_nodes, absl::Time now) {
  const size_t before = pods_.size();
  absl::erase_if(pods_, [&](const std::string& pod) { return !pending.contains(pod); });
  if (ready_nodes > ready_nodes_ || pods_.size() < before) last_progress_ = now;
  ready_nodes_ = ready_nodes;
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
