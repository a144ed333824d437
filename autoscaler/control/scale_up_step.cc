#include "autoscaler/control/scale_up_step.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/actuation/events.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/model/reason_summary.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// Pods that stay pending in a quiet cluster are told so again this often.
constexpr absl::Duration kReminderInterval = absl::Minutes(5);

bool IsBelowMinimum(const NodeGroup& group) {
  return std::ssize(group.members) + group.upcoming < group.min_size;
}

}  // namespace

ScaleUpStep::ScaleUpStep(Cluster& cluster, ThrashGuard& thrash_guard,
                         const DisruptionGuard& disruption, Steering& steering,
                         const LoopOptions& options)
    : cluster_(cluster),
      thrash_guard_(thrash_guard),
      disruption_(disruption),
      steering_(steering),
      options_(options) {}

bool ScaleUpStep::IsUntried(const kube::Pod& pod) const {
  if (!pod.node_name.empty()) return false;
  if (pod.marked_unschedulable) return disruption_.IsReturning(pod);
  const std::string& scheduler = pod.spec.scheduler_name;
  return !absl::c_linear_search(options_.bypassed_schedulers,
                                scheduler.empty() ? "default-scheduler" : scheduler);
}

void ScaleUpStep::ExplainRefusals(const Plan& plan, const Pods& pending) {
  std::set<std::pair<std::string, std::string>> refusals;
  for (const Unschedulable& stuck : plan.unschedulable) {
    const std::string& code = stuck.reasons.front().code;
    if (code == "TooYoung") next_look_ = absl::InfinitePast();
    if (code == "TooYoung" || code == "OtherScheduler") continue;
    const std::string cause = Summarise(stuck.reasons);
    for (const std::string& name : stuck.pods) {
      const auto pod = pending.find(name);
      if (pod == pending.end()) continue;
      cluster_.Record(EventOn("Pod", pod->second->meta, "NotTriggerScaleUp",
                              "pod didn't trigger scale-up: " + cause));
      const std::pair refusal(WorkloadOf(*pod->second), cause);
      if (!refusals.insert(refusal).second || refusals_.contains(refusal)) continue;
      news_.push_back({.reason = "NotTriggerScaleUp",
                       .message = absl::StrCat("pods of ", refusal.first, " stay pending: ", cause),
                       .warning = true});
    }
  }
  refusals_ = std::move(refusals);
}

void ScaleUpStep::NoteLimits(const Plan& plan) {
  limited_.clear();
  const Reason* max_nodes = nullptr;
  for (const Unschedulable& stuck : plan.unschedulable) {
    for (const Reason& reason : stuck.reasons) {
      if (!reason.limit) continue;
      limited_[reason.limit->resource].insert(reason.node_group);
      if (reason.limit->quota.empty() && reason.limit->resource == kube::kNodes)
        max_nodes = &reason;
    }
  }
  const bool told = std::exchange(at_max_nodes_, max_nodes != nullptr);
  if (max_nodes != nullptr && !told) {
    news_.push_back(
        {.reason = "MaxNodesTotalReached", .message = max_nodes->message, .warning = true});
  }
}

std::string ScaleUpStep::Purpose(const std::string& group) const {
  const auto pods = helped_.find(group);
  if (pods == helped_.end()) return "to keep its minimum size, or room for pods that are moving";
  std::set<std::string> workloads;
  for (const kube::Pod* pod : pods->second) workloads.insert(WorkloadOf(*pod));
  const size_t others = workloads.size() - 1;
  return absl::StrCat(
      "for ", pods->second.size(), pods->second.size() == 1 ? " pod of " : " pods of ",
      *workloads.begin(),
      others == 0
          ? ""
          : absl::StrCat(" and ", others, others == 1 ? " other workload" : " other workloads"));
}

Wants ScaleUpStep::Decide(PlanningSession& session, uint64_t epoch) {
  helped_.clear();
  placed_.clear();
  next_step_ = absl::InfiniteFuture();
  plan_ = nullptr;
  if (std::exchange(epoch_, epoch) == epoch &&
      session.now() < std::min(next_look_, steering_.next_timeout()))
    return {};
  next_look_ = session.now() + (thrash_guard_.IsWatching() ? absl::Seconds(30) : kReminderInterval);
  Pods pending;
  for (const PodId id : session.PendingPods()) {
    const kube::Pod& pod = session.state().objects.pods[id];
    if (!IsUntried(pod)) pending[kube::QualifiedName(pod.meta)] = &pod;
  }
  unschedulable_ = std::ssize(pending);
  thrash_guard_.CheckPurchases(session, pending);
  scheduler_wait_.Observe(pending, session);
  if (pending.empty()) {
    refusals_.clear();
    NoteLimits({});
    steering_.Stop();
  }
  yielded_.clear();
  const kube::Objects& objects = session.state().objects;
  const auto is_served = [&](const kube::ProvisioningRequest& request) {
    return IsServed(request, session.options().batch);
  };
  if (pending.empty() && objects.buffers.empty() &&
      absl::c_none_of(objects.provisioning_requests, is_served) &&
      !(session.options().scale_up.enforce_min_size &&
        absl::c_any_of(session.state().groups, IsBelowMinimum))) {
    return {};
  }

  if (thrash_guard_.CheckBufferPurchases(session)) {
    InFlight in_flight = std::move(session.in_flight());
    in_flight.barred = thrash_guard_.Barred(session.now());
    session.SetInFlight(std::move(in_flight));
  }
  const Plan& plan = session.ScaleUpPlan();
  ExplainRefusals(plan, pending);
  NoteLimits(plan);
  TellBuffers(plan, objects.buffers);
  plan_ = &plan;
  yielded_ = plan.yielded;
  if (!pending.empty()) steering_.Follow(session, pending);
  if (plan.scale_ups.empty()) return {};
  next_look_ = absl::InfinitePast();
  const ClusterModel& model = session.model();
  std::vector<const kube::Pod*> needy;
  for (const Placement& placement : session.Placements()) {
    const auto pod = pending.find(placement.pod);
    if (pod == pending.end()) continue;
    placed_.insert(placement.pod);
    if (placement.node.empty() &&
        placement.new_node >= model.groups[model.FindGroup(placement.node_group)].coming) {
      helped_[placement.node_group].push_back(pod->second);
      needy.push_back(pod->second);
    }
  }
  // Steered pods land as planned, so one that has lost its room will not find other room by
  // waiting.
  if (const absl::Time until = scheduler_wait_.WaitUntil(needy, session.now());
      session.now() < until && !steering_.HoldsRoom()) {
    next_step_ = until;
    helped_.clear();
    return {};
  }
  return WantsOf(plan);
}

Wants ScaleUpStep::WantsOf(const Plan& plan) const {
  std::map<std::string, int32_t> for_others;
  const auto add = [&](const std::vector<ScaleUp>& ups, const char* kind, const std::string& name,
                       Wants& wants) {
    for (const ScaleUp& up : ups) {
      Want& want = wants[{up.node_group, up.reason}];
      want.why = want.delta == 0 ? absl::StrCat("for ", kind, " ", name)
                                 : absl::StrCat("for several ", kind, "s");
      want.delta += up.delta;
      for_others[up.node_group] += up.delta;
    }
  };
  Wants wants;
  Wants for_buffers;
  for (const ProvisioningOutcome& each : plan.provisioning_requests)
    add(each.add, "ProvisioningRequest", each.request, wants);
  for (const BufferOutcome& each : plan.buffers)
    add(each.add, "CapacityBuffer", each.buffer, for_buffers);
  for (const ScaleUp& up : plan.scale_ups) {
    const int32_t delta = up.delta - for_others[up.node_group];
    if (delta > 0) wants[{up.node_group, up.reason}] = {delta, Purpose(up.node_group)};
  }
  // The last check may grant less than was planned, and real pods must not be the ones to wait.
  return wants.empty() ? for_buffers : wants;
}

void ScaleUpStep::TellBuffers(const Plan& plan, const std::vector<kube::CapacityBuffer>& buffers) {
  for (const BufferOutcome& outcome : plan.buffers) {
    if (outcome.add.empty() && outcome.message.empty()) continue;
    const kube::ObjectMeta& meta = absl::c_find_if(buffers, [&](const kube::CapacityBuffer& each) {
                                     return kube::QualifiedName(each.meta) == outcome.buffer;
                                   })->meta;
    for (const ScaleUp& up : outcome.add)
      news_.push_back(EventOn("CapacityBuffer", meta, "TriggeredScaleUp",
                              "buffer triggered scale-up of group " + up.node_group));
    if (!outcome.message.empty())
      news_.push_back(EventOn("CapacityBuffer", meta, "NotTriggerScaleUp",
                              "buffer didn't trigger scale-up: " + outcome.message));
  }
}

void ScaleUpStep::NoteSent(const PlanningSession& session, const std::set<std::string>& sent) {
  for (Event& event : std::exchange(news_, {})) cluster_.Record(std::move(event));
  for (size_t i = 0; plan_ != nullptr && helped_.empty() && i < plan_->buffers.size(); ++i) {
    for (const ScaleUp& up : plan_->buffers[i].add) {
      if (sent.contains(up.node_group))
        thrash_guard_.NoteBufferPurchase(plan_->buffers[i].buffer, up.node_group, session.now(),
                                         NewestNode(session.state().objects.nodes));
    }
  }
  const auto was_sent = [&](const auto& help) { return sent.contains(help.first); };
  if (!helped_.empty()) {
    if (!absl::c_all_of(helped_, was_sent)) placed_.clear();
    scheduler_wait_.Begin(std::move(placed_), sent);
  }
  for (const auto& [group, pods] : std::exchange(helped_, {})) {
    if (!sent.contains(group)) continue;
    const std::optional<absl::Time> newest_node = NewestNode(session.state().objects.nodes);
    for (const kube::Pod* pod : pods) {
      cluster_.Record(EventOn("Pod", pod->meta, "TriggeredScaleUp",
                              "pod triggered scale-up of group " + group));
      thrash_guard_.NotePurchase(group, *pod, session.now(), newest_node);
    }
  }
}

}  // namespace plimsoll::autoscaler
