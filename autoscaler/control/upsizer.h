#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/control/cluster.h"
#include "autoscaler/control/disruption_guard.h"
#include "autoscaler/control/growth.h"
#include "autoscaler/control/guards.h"
#include "autoscaler/control/landing.h"
#include "autoscaler/control/turn.h"

namespace plimsoll::autoscaler {

// Decides what to grow for pending pods and minimum sizes, and tells each pod what came of it.
class Upsizer {
 public:
  Upsizer(Cluster& cluster, Guards& guards, const DisruptionGuard& disruption,
          const LoopOptions& options);

  // Whether the pod is pending, and its scheduler has yet to refuse it.
  bool IsUntried(const kube::Pod& pod) const;

  // `epoch` changes whenever the world does. Until then the last answer, if it was nothing, stands.
  Wants Decide(Turn& turn, uint64_t epoch);
  // Call after Decide, in the same turn, with the groups that were asked to grow.
  void NoteSent(const Turn& turn, const std::set<std::string>& sent);

  // When a purchase that Decide held back is due.
  absl::Time next_step() const { return next_step_; }
  int64_t unschedulable() const { return unschedulable_; }
  // By resource, the groups that a quota or a total keeps from growing for a pending pod.
  const std::map<std::string, std::set<std::string>>& limited() const { return limited_; }

 private:
  using Pods = Landing::Pods;

  void ExplainRefusals(const Plan& plan, const Pods& pending);
  void NoteLimits(const Plan& plan);
  std::string Purpose(const std::string& group) const;

  Cluster& cluster_;
  Guards& guards_;
  const DisruptionGuard& disruption_;
  const LoopOptions& options_;
  uint64_t epoch_ = 0;
  absl::Time next_look_ = absl::InfinitePast();
  absl::Time next_step_ = absl::InfiniteFuture();
  Landing landing_;
  absl::flat_hash_set<std::string> placed_;  // By this turn's purchase.
  int64_t unschedulable_ = 0;
  std::map<std::string, std::set<std::string>> limited_;
  bool at_max_nodes_ = false;
  std::vector<Event> news_;  // Refusals are judged after the scale-up, so they are told after it.
  std::map<std::string, std::vector<const kube::Pod*>> helped_;  // By group, for this turn.
  std::set<std::pair<std::string, std::string>> refusals_;  // Workloads and causes last reported.
};

}  // namespace plimsoll::autoscaler
