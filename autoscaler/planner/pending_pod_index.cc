#include "autoscaler/planner/pending_pod_index.h"

namespace plimsoll::autoscaler {

const std::set<PodId>& PendingPodIndex::Get() {
  if (mark_ && changes_ == nullptr) return pending_;
  if (const auto changed = mark_ ? changes_->Since(*mark_) : std::nullopt) {
    for (const PodId pod : *changed) {
      pending_.erase(pod);
      if (pod < pods_.size() && kube::IsPending(pods_[pod])) pending_.insert(pod);
    }
  } else {
    pending_.clear();
    for (PodId pod = 0; pod < pods_.size(); ++pod) {
      if (kube::IsPending(pods_[pod])) pending_.insert(pending_.end(), pod);
    }
  }
  mark_ = changes_ == nullptr ? 0 : changes_->mark();
  return pending_;
}

}  // namespace plimsoll::autoscaler
