#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/time/time.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// The pods that the last purchase had room for, while its nodes start and kube-scheduler works
// through them. A plan packs nodes that have registered less tightly than new ones, so it would buy
// for them again.
class SchedulerWait {
 public:
  using Pods = std::map<std::string, const kube::Pod*>;  // By qualified name.

  void Begin(absl::flat_hash_set<std::string> pods, std::set<std::string> groups) {
    pods_ = std::move(pods);
    groups_ = std::move(groups);
    first_wait_ = absl::InfiniteFuture();
    any_bound_ = false;
  }

  // Call in each cycle in which the world has changed.
  void Observe(const Pods& pending, PlanningSession& session);

  // When more may be bought for these pods. It is in the past if any of them is new.
  absl::Time WaitUntil(const std::vector<const kube::Pod*>& pods, absl::Time now);

 private:
  absl::flat_hash_set<std::string> pods_;
  std::set<std::string> groups_;
  int64_t ready_nodes_ = 0;
  bool any_starting_ = false;
  bool any_bound_ = false;
  absl::Time last_progress_ = absl::InfinitePast();
  absl::Time first_wait_ = absl::InfiniteFuture();
};

}  // namespace plimsoll::autoscaler
