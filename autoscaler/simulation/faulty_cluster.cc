#include "autoscaler/simulation/faulty_cluster.h"

#include <algorithm>
#include <set>
#include <vector>

namespace plimsoll::autoscaler::simulation {

Cluster::Observation FaultyCluster::Observe() {
  Observation truth = cluster_.Observe();
  if (habits_.node_watch_lag == absl::ZeroDuration() && !habits_.Freezes()) return truth;
  if (std::exchange(copied_revision_, truth.revision) != truth.revision ||
      copy_expires_ <= clock_.Now()) {
    CopyLate(truth.state->objects);
    ++copies_;
  }
  observed_at_ = clock_.Now();
  return {&copy_, copies_, truth.fresh};
}

void FaultyCluster::CopyLate(const kube::Objects& objects) {
  std::vector<kube::Node> before = std::move(copy_.objects.nodes);
  copy_.objects = objects;
  copy_expires_ = absl::InfiniteFuture();
  const auto is_ahead = [this](absl::Time time) {
    if (time <= clock_.Now()) return false;
    copy_expires_ = std::min(copy_expires_, time);
    return true;
  };

  const absl::Duration lag = habits_.node_watch_lag;
  std::erase_if(copy_.objects.nodes, [&](const kube::Node& node) {
    return node.meta.created && is_ahead(*node.meta.created + lag);
  });
  std::set<std::string> names;
  for (const kube::Node& node : objects.nodes) names.insert(node.meta.name);
  for (kube::Node& node : before) {
    if (names.contains(node.meta.name)) continue;
    const absl::Time until = shown_until_.emplace(node.meta.name, observed_at_ + lag).first->second;
    if (is_ahead(until)) copy_.objects.nodes.push_back(std::move(node));
  }
}

absl::Status FaultyCluster::WriteLedger(const std::string& expected, const std::string& text) {
  if (!leading_.ok()) return leading_;
  if (!spared_ && random_.Strikes(habits_.ledger_write_fails)) {
    return absl::UnavailableError("the API server is away");
  }
  absl::Status status = cluster_.WriteLedger(expected, text);
  if (!spared_ && random_.Strikes(habits_.ledger_answer_lost)) {
    return absl::DeadlineExceededError("the write timed out");
  }
  return status;
}

}  // namespace plimsoll::autoscaler::simulation
