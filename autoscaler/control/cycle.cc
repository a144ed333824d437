#include "autoscaler/control/cycle.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/actuation/failed_instances.h"
#include "autoscaler/actuation/policy_ledger.h"
#include "autoscaler/actuation/room_reservation.h"
#include "autoscaler/actuation/soft_taints.h"
#include "autoscaler/control/buffer_status.h"
#include "autoscaler/control/priorities.h"
#include "autoscaler/control/registry_options.h"
#include "autoscaler/control/status.h"
#include "kube/resource_pools.h"

namespace plimsoll::autoscaler {
namespace {

// After a request, pods may need another group at once: it may be refused, or fail as it is made.
constexpr absl::Duration kLookAfterRefusal = absl::Seconds(1);
constexpr absl::Duration kLookAfterRequest = absl::Seconds(10);
constexpr absl::Duration kLongestBlindSteering = absl::Seconds(30);
constexpr absl::Duration kFaultRepeat = absl::Minutes(15);

bool IsSameQuota(const kube::CapacityQuota& a, const kube::CapacityQuota& b) {
  return a.meta.name == b.meta.name && a.selector == b.selector && a.soft == b.soft &&
         a.hard == b.hard && a.exempt == b.exempt;
}

}  // namespace

absl::Status Loop::Cycle::RunSteps(absl::Time now) {
  // The ledger comes first, so that no request can end unseen between it and the rest.
  absl::Status status = ReadLedger(now);
  if (status.ok()) status = Observe(now);
  if (status.ok()) status = RefreshGroups();  // Also ends the requests that the cloud now shows.
  if (!status.ok()) return status;

  PlanningSession& session = *session_;
  // Any major change to the objects leads to a new publication.
  if (std::exchange(session_publication_, registry_.publications()) != registry_.publications())
    session.Reset();
  if (AdvanceInFlight(session)) {  // Takes each drain and replacement a step on.
    status = PlanAndStart(session);
  } else {
    next_look_ = now + kLookAfterRefusal;
  }
  WatchRolls(session);
  status.Update(WriteLedger());
  Report();
  return status;
}

Loop::Cycle::Cycle(Context& context)
    : live_(context.live),
      cluster_(context.cluster),
      clock_(context.clock),
      options_(context.options),
      store_(context.store),
      plan_options_(options_.plan),
      pacer_(options_.pace),
      backoffs_(options_),
      registry_(context.cloud, clock_, RegistryOptionsFor(options_, live_.concurrent_reads),
                context.record),
      resizer_(context.cloud, clock_, registry_, store_, context.record),
      memory_(registry_, store_, context.record),
      sender_(cluster_, registry_, resizer_, plan_options_),
      thrash_guard_(cluster_, backoffs_, options_),
      disruption_(cluster_, registry_, backoffs_, displaced_, options_),
      drainer_(cluster_, clock_, registry_, store_, resizer_, backoffs_, thrash_guard_, displaced_,
               disruption_, options_),
      replacer_(cluster_, registry_, store_, resizer_, backoffs_, displaced_, disruption_,
                options_),
      steering_(cluster_, displaced_, options_.steer_pods && !live_.dry_run),
      scale_up_(cluster_, thrash_guard_, disruption_, steering_, options_),
      scale_down_(registry_, store_, resizer_, replacer_, backoffs_, thrash_guard_, disruption_,
                  options_),
      provisioning_(cluster_, registry_, store_, options_),
      status_updates_(cluster_) {
  plan_options_.exclude_from_quotas = [this](const kube::Node& node) {
    const auto& excluded = options_.plan.exclude_from_quotas;
    return registry_.dead_nodes().contains(node.meta.name) || (excluded && excluded(node));
  };
}

absl::Status Loop::Cycle::Run() {
  const absl::Time now = clock_.Now();
  has_status_ = false;
  next_look_ = absl::InfiniteFuture();
  failing_since_ = std::min(failing_since_, now);
  absl::Status status = RunSteps(now);
  if (now - failing_since_ >= kLongestBlindSteering) steering_.Stop();
  if (session_) session_->EndCycle();
  if (own_quotas_added_ > 0) session_->Reset();  // The model may point to those that go now.
  for (; own_quotas_added_ > 0; --own_quotas_added_) seen_.state->objects.quotas.pop_back();
  pacer_.Ran(now, status.ok() ? std::min({drainer_.next_step(), scale_up_.next_step(), next_look_})
                              : absl::InfiniteFuture());
  return status;
}

// It is read even while nothing else can be, so that one that was lost is restored.
absl::Status Loop::Cycle::ReadLedger(absl::Time now) {
  if (absl::Status loaded = live_.dry_run ? absl::OkStatus() : store_.Follow(); !loaded.ok())
    return Halt("LedgerUnusable", loaded, absl::IsFailedPrecondition(loaded));
  memory_.Recall();
  if (std::exchange(adoptions_, store_.adoptions()) != store_.adoptions()) {
    backoffs_.Restore(store_.ledger(), now);
    displaced_.Restore(store_.ledger(), now);
  }
  return absl::OkStatus();
}

absl::Status Loop::Cycle::Observe(absl::Time now) {
  seen_ = cluster_.Observe();
  if (!seen_.fresh.ok()) return seen_.fresh;
  if (seen_.pod_changes == nullptr) seen_.major_revision = seen_.revision;
  if (!session_ || seen_.pod_changes == nullptr || &session_->state() != seen_.state)
    session_.emplace(*seen_.state, plan_options_, seen_.pod_changes);
  if (std::exchange(pools_joined_at_, seen_.major_revision) != seen_.major_revision)
    kube::SetPoolDrivers(seen_.state->objects);
  if (absl::Status added = AddOwnQuotas(); !added.ok()) return Halt("OwnQuotasUnreadable", added);
  SetPriceLists();
  seen_.state->now = now;
  memory_.FindVanished(seen_.state->objects.quotas, now);
  return absl::OkStatus();
}

absl::Status Loop::Cycle::AddOwnQuotas() {
  if (!options_.own_quotas) return absl::OkStatus();
  absl::StatusOr<std::vector<kube::CapacityQuota>> own = options_.own_quotas();
  if (!own.ok()) return own.status();
  // A quota would lift another of the same name, and no object's name has a slash.
  std::set<std::string> names;
  for (kube::CapacityQuota& quota : *own) {
    quota.meta.name = "own/" + quota.meta.name;
    if (!names.insert(quota.meta.name).second)
      return absl::InvalidArgumentError("two quotas are named " + quota.meta.name);
  }
  if (!absl::c_equal(*own, own_quotas_, IsSameQuota)) ++own_quotas_revision_;
  own_quotas_ = *std::move(own);
  seen_.major_revision += own_quotas_revision_;
  absl::c_copy(own_quotas_, std::back_inserter(seen_.state->objects.quotas));
  own_quotas_added_ = own_quotas_.size();
  return absl::OkStatus();
}

void Loop::Cycle::SetPriceLists() {
  if (!options_.price_lists) return;
  if (auto lists = options_.price_lists(); lists != price_lists_) {
    price_lists_ = std::move(lists);
    seen_.state->objects.price_lists = *price_lists_;
    ++price_lists_revision_;
  }
  seen_.major_revision += price_lists_revision_;
}

absl::Status Loop::Cycle::RefreshGroups() {
  const Ledger& ledger = store_.ledger();
  registry_.cache().SetIdle(ledger.requests.empty() && ledger.removals.empty() &&
                            ledger.replacements.empty() && session_->PendingPods().empty());
  if (absl::Status read = registry_.Read(); !read.ok()) return read;
  resizer_.ResolveShrinks();
  JoinGroups();
  if (!live_.dry_run) {
    // The write that ends a request must also have the member that ended it.
    memory_.Save(seen_.state->objects.quotas);
    CleanUpFailedInstances(registry_, resizer_, cluster_);
  }
  JoinGroups();
  registry_.Publish(*seen_.state, plan_options_);
  return absl::OkStatus();
}

void Loop::Cycle::JoinGroups() {
  registry_.Join(seen_.state->objects, seen_.major_revision,
                 options_.declared_groups ? options_.declared_groups() : nullptr,
                 resizer_.DeletedNodes(), seen_.revision);
  resizer_.ResolveIncreases();
}

// Returns whether the cycle's objects are still fit to
// plan on, which they are not while they show a node as leaving that is staying after all.
bool Loop::Cycle::AdvanceInFlight(PlanningSession& session) {
  const auto plan_around_steps = [&] {
    session.SetInFlight({replacer_.Steps(session),
                         [this](const kube::Pod& pod) { return scale_up_.IsUntried(pod); },
                         thrash_guard_.Barred(session.now())});
    session.in_flight().placements = steering_.placements();
    provisioning_.AddTo(session.state().objects, session.in_flight());
    if (!session.rules().policies().empty())
      AddForBudgets(session, store_.ledger(), registry_.dead_nodes(), session.in_flight());
  };
  displaced_.Count(session.state());
  if (backoffs_.ForgetOld(session.now())) ++epoch_;
  thrash_guard_.ForgetOld(session.now());
  replacer_.Advance(session);
  NoteChanges(session.state());
  plan_around_steps();
  if (live_.dry_run) return true;
  if (replacer_.BeginDrains(session)) {
    plan_around_steps();
    ++epoch_;
  }
  const Drainer::Outcome drained = drainer_.Advance(session);
  scale_down_.Note(drained, session.now());
  // Until the first plan, nothing is known of a backlog.
  const bool has_backlog = !has_planned_ || !scale_up_.limited().empty();
  if (disruption_.Observe(session, store_.ledger(), has_backlog)) ++epoch_;
  ReserveRoom(session, store_.ledger(), displaced_, cluster_);
  return !drained.undone;
}

absl::Status Loop::Cycle::PlanAndStart(PlanningSession& session) {
  const NodeCounts& counts = registry_.cluster_counts();
  if (!IsHealthy(counts, options_.health)) {
    return Halt("ClusterUnhealthy", absl::FailedPreconditionError(absl::StrCat(
                                        counts.unready, " of ", counts.registered(),
                                        " nodes are not ready, so no node is added or removed")));
  }
  halted_.clear();
  const Wants for_pods = scale_up_.Decide(session, epoch_);
  has_planned_ = true;
  failing_since_ = absl::InfiniteFuture();
  absl::Status status;
  if (live_.dry_run) {
    ReportDryRun(session, for_pods);
    return status;
  }
  const bool plan_again = FollowRequestsAndBuffers(session);

  // A scale-up goes out at once. Searching for savings can wait for the next cycle.
  if (for_pods.empty() && scale_up_.next_step() == absl::InfiniteFuture()) {
    status = replacer_.Start(session, scale_down_.Decide(session, epoch_));
    drainer_.TaintNew();
  }
  status.Update(SendScaleUps(session, for_pods));
  if (plan_again) ++epoch_;
  UpdateSoftTaints(session, scale_down_.unneeded(), options_.disruption, clock_, cluster_);
  return status;
}

// Returns whether the next cycle must plan again, though nothing changes.
bool Loop::Cycle::FollowRequestsAndBuffers(PlanningSession& session) {
  const Plan* plan = scale_up_.plan();
  status_updates_.BeginCycle();
  const bool in_doubt = provisioning_.Advance(session, plan, status_updates_);
  if (options_.writes_buffer_status)
    WriteBufferStatuses(session.state(), plan_options_.batch, plan, status_updates_);
  if (plan != nullptr) provisioning_.Begin(session.state(), *plan);

  std::set<std::string> unwanted = provisioning_.to_give_back();
  unwanted.insert(scale_up_.yielded().begin(), scale_up_.yielded().end());
  scale_down_.GiveBack(std::move(unwanted));
  if (status_updates_.has_more() && !status_updates_.has_failed())
    next_look_ = session.now() + kLookAfterRefusal;
  return in_doubt || status_updates_.has_more() || status_updates_.has_failed();
}

absl::Status Loop::Cycle::SendScaleUps(PlanningSession& session, const Wants& for_pods) {
  Wants wants = for_pods;
  const bool any_waits = replacer_.AddWants(session.now(), wants);
  const bool buffers_wait =
      scale_up_.plan() != nullptr &&
      absl::c_any_of(scale_up_.plan()->buffers, [&](const BufferOutcome& buffer) {
        return !buffer.add.empty() &&
               !wants.contains({buffer.add.front().node_group, kube::ScaleReason::kBuffer});
      });
  // The cycle's model points into the state's groups, and is not used after this.
  const auto republish = [&] {
    JoinGroups();
    registry_.Publish(*seen_.state, plan_options_);
  };
  const ScaleUpSender::Outcome grown =
      sender_.Send(std::move(wants), session.state(), republish, memory_.vanished());
  provisioning_.NoteSent(grown.sent);
  const bool soon = grown.replan || any_waits || (buffers_wait && !grown.sent.empty());
  if (soon || !grown.sent.empty())
    next_look_ =
        std::min(next_look_, clock_.Now() + (soon ? kLookAfterRefusal : kLookAfterRequest));
  std::set<std::string> sent_for_pods;
  for (const auto& [group, reason] : grown.sent) {
    if (!for_pods.contains({group, reason})) continue;
    sent_for_pods.insert(group);

    scale_down_.NoteScaleUp(group, session.now());
  }
  scale_up_.NoteSent(session, sent_for_pods);
  return grown.status;
}

DisruptionGuard::Stops Loop::Cycle::Stops() const {
  DisruptionGuard::Stops stops = replacer_.Stalls();
  for (const auto& [group, codes] : disruption_.stops())
    stops[group].insert(codes.begin(), codes.end());
  return stops;
}

void Loop::Cycle::WatchRolls(PlanningSession& session) {
  if (live_.reports)
    rolls_ =
        roll_watcher_.Observe(session, store_.ledger(), registry_.dead_nodes(), Stops(), cluster_);
}

absl::Status Loop::Cycle::WriteLedger() {
  if (live_.dry_run) return absl::OkStatus();
  memory_.Save(seen_.state->objects.quotas);
  backoffs_.Save(store_.ledger());
  displaced_.Save(store_.ledger());
  return store_.Flush();
}

void Loop::Cycle::Report() {
  if (!live_.reports) return;
  has_status_ = true;
  const std::pair groups(registry_.publications(), registry_.revision());
  status_.same_groups = std::exchange(summarised_, groups) == groups;
  if (!status_.same_groups) status_ = SummariseGroups(*seen_.state, registry_);
  SummariseSteps(scale_up_, scale_down_, seen_.state->now, status_);
  status_.stops = Stops();
  status_.rolls = std::move(rolls_);
  status_.price_lists = price_lists_;
  if (!seen_.state->objects.quotas.empty() &&
      std::exchange(devices_counted_at_, seen_.major_revision) != seen_.major_revision)
    device_counts_ = kube::DeviceCounts::From(seen_.state->objects);
  status_.devices = device_counts_;
}

void Loop::Cycle::ReportDryRun(PlanningSession& session, const Wants& wants) {
  const Plan plan = scale_down_.Decide(session, epoch_);
  scale_up_.NoteSent(session, {});
  std::vector<std::string> steps;
  for (const auto& [key, want] : wants)
    steps.push_back(absl::StrCat("grow group ", key.first, " by ", want.delta, " ", want.why));
  for (const ScaleDown& down : plan.scale_downs) steps.push_back("remove node " + down.node);
  for (const Replacement& replacement : plan.replacements)
    steps.push_back("replace " + absl::StrJoin(replacement.remove, ", "));
  const std::string text = absl::StrJoin(steps, "; ");
  if (std::exchange(last_dry_run_, text) != text && !text.empty())
    cluster_.Record({.reason = "DryRun", .message = "would " + text});
}

// Reports a cause once, for as long as it lasts.
absl::Status Loop::Cycle::Halt(const char* reason, const absl::Status& why, bool lasting) {
  if (lasting && std::exchange(halted_, reason) != reason) {
    cluster_.Record({.reason = reason, .message = std::string(why.message()), .warning = true});
  }
  return why;
}

void Loop::Cycle::NoteChanges(const ClusterState& state) {
  const Ledger& ledger = store_.ledger();
  ReportProviderFaults(state.now);
  const std::pair revisions(registry_.revision(), seen_.revision);
  if (revisions == planned_revisions_ && ledger.removals == planned_removals_ &&
      ledger.replacements == planned_replacements_) {
    return;
  }
  const bool major = std::exchange(planned_revisions_, revisions).first != revisions.first;
  planned_removals_ = ledger.removals;
  planned_replacements_ = ledger.replacements;
  ++epoch_;
  if (major && absl::c_linear_search(options_.plan.scale_up.expanders, Expander::kPriority))
    ReadPriorities(state);
}

// A cloud's errors often carry a request ID, so a text that changes is not news at once.
void Loop::Cycle::ReportProviderFaults(absl::Time now) {
  const auto faults = registry_.warnings();
  std::erase_if(reported_faults_, [&](const auto& entry) {
    const auto current = faults.find(entry.first);
    return now - entry.second.first >= kFaultRepeat &&
           (current == faults.end() || current->second != entry.second.second);
  });
  for (const auto& [group, list] : faults) {
    if (list.empty() || !reported_faults_.try_emplace(group, now, list).second) continue;
    for (const std::string& fault : list)
      cluster_.Record({.reason = "CloudProviderFault", .message = fault, .warning = true});
  }
}

// A broken ConfigMap ranks no group, as in Cluster Autoscaler.
void Loop::Cycle::ReadPriorities(const ClusterState& state) {
  const absl::StatusOr<GroupPriorities> priorities =
      ReadGroupPriorities(state, options_.config_namespace);
  plan_options_.scale_up.group_priorities = priorities.value_or(GroupPriorities()).by_group;
  const std::string fault(priorities.status().message());
  if (std::exchange(priorities_fault_, fault) != fault && !fault.empty()) {
    cluster_.Record({.reason = "PriorityConfigMapInvalid", .message = fault, .warning = true});
  }
}

}  // namespace plimsoll::autoscaler
