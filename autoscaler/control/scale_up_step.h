#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/disruption_guard.h"
#include "autoscaler/actuation/scale_up_sender.h"
#include "autoscaler/actuation/steering.h"
#include "autoscaler/actuation/thrash_guard.h"
#include "autoscaler/control/scheduler_wait.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Decides what to grow for pending pods, minimum sizes, requests and buffers, and tells each pod
// what came of it.
class ScaleUpStep {
 public:
  ScaleUpStep(Cluster& cluster, ThrashGuard& thrash_guard, const DisruptionGuard& disruption,
              Steering& steering, const LoopOptions& options);

  // Whether the pod is pending, and its scheduler has yet to refuse it.
  bool IsUntried(const kube::Pod& pod) const;

  // `epoch` changes whenever the world does. Until then the last answer, if it was nothing, stands.
  Wants Decide(PlanningSession& session, uint64_t epoch);
  // Call after Decide, in the same cycle, with the groups that were asked to grow.
  void NoteSent(const PlanningSession& session, const std::set<std::string>& sent);

  // What Decide planned in this cycle, or null if the last answer stands. It lasts as the model
  // does.
  const Plan* plan() const { return plan_; }

  // The empty nodes that buffers gave up in the last plan.
  const std::vector<std::string>& yielded() const { return yielded_; }

  // When a purchase that Decide held back is due.
  absl::Time next_step() const { return next_step_; }
  int64_t unschedulable() const { return unschedulable_; }
  // By resource, the groups that a quota or a total keeps from growing for a pending pod.
  const std::map<std::string, std::set<std::string>>& limited() const { return limited_; }

 private:
  using Pods = SchedulerWait::Pods;

  void ExplainRefusals(const Plan& plan, const Pods& pending);
  void NoteLimits(const Plan& plan);
  std::string Purpose(const std::string& group) const;
  Wants WantsOf(const Plan& plan) const;
  void TellBuffers(const Plan& plan, const std::vector<kube::CapacityBuffer>& buffers);

  Cluster& cluster_;
  ThrashGuard& thrash_guard_;
  const DisruptionGuard& disruption_;
  Steering& steering_;
  const LoopOptions& options_;
  const Plan* plan_ = nullptr;
  std::vector<std::string> yielded_;
  uint64_t epoch_ = 0;
  absl::Time next_look_ = absl::InfinitePast();
  absl::Time next_step_ = absl::InfiniteFuture();
  SchedulerWait scheduler_wait_;
  absl::flat_hash_set<std::string> placed_;  // By this cycle's purchase.
  int64_t unschedulable_ = 0;
  std::map<std::string, std::set<std::string>> limited_;
  bool at_max_nodes_ = false;
  std::vector<Event> news_;  // Refusals are judged after the scale-up, so they are told after it.
  std::map<std::string, std::vector<const kube::Pod*>> helped_;  // By group, for this cycle.
  std::set<std::pair<std::string, std::string>> refusals_;  // Workloads and causes last reported.
};

}  // namespace plimsoll::autoscaler
