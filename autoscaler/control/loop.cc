#include "autoscaler/control/loop.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/actuation/memory_keeper.h"
#include "autoscaler/actuation/steady_clock.h"
#include "autoscaler/control/downsizer.h"
#include "autoscaler/control/growth.h"
#include "autoscaler/control/instance_cleaner.h"
#include "autoscaler/control/pacer.h"
#include "autoscaler/control/registry_options.h"
#include "autoscaler/control/room_reservation.h"
#include "autoscaler/control/soft_taints.h"
#include "autoscaler/control/summary.h"
#include "autoscaler/control/upsizer.h"
#include "autoscaler/groups/priorities.h"

namespace plimsoll::autoscaler {
namespace {

// The wall clock has been set, if it is this far from where it would have got to by itself.
constexpr absl::Duration kLeastStep = absl::Seconds(2);
// After a request, pods may need another group at once: it may be refused, or fail as it is made.
constexpr absl::Duration kLookAfterRefusal = absl::Seconds(1);
constexpr absl::Duration kLookAfterRequest = absl::Seconds(10);
constexpr absl::Duration kFaultRepeat = absl::Minutes(15);

}  // namespace

// What outlasts a spell of leading.
struct Loop::Lasting {
  Lasting(Cluster& world, cloudprovider::CloudProvider& provider, const cloudprovider::Clock& wall,
          LoopOptions loop_options, Live live_options)
      : cluster(world),
        cloud(provider),
        options(std::move(loop_options)),
        live(std::move(live_options)),
        clock(wall),
        store(cluster, clock, {live.boot_id}, record) {}

  Cluster& cluster;
  cloudprovider::CloudProvider& cloud;
  const LoopOptions options;
  const Live live;
  const EventRecorder record = [this](Event event) { cluster.Record(std::move(event)); };
  SteadyClock clock;
  LedgerStore store;
};

class Loop::Leader {
 public:
  explicit Leader(Lasting& lasting)
      : live_(lasting.live),
        cluster_(lasting.cluster),
        clock_(lasting.clock),
        options_(lasting.options),
        store_(lasting.store),
        plan_options_(options_.plan),
        pacer_(options_.pace),
        backoffs_(options_),
        registry_(lasting.cloud, clock_, RegistryOptionsFor(options_, live_.concurrent_reads),
                  lasting.record),
        resizer_(lasting.cloud, clock_, registry_, store_, lasting.record),
        memory_(registry_, store_, lasting.record),
        growth_(cluster_, registry_, resizer_, plan_options_),
        guards_(cluster_, backoffs_, options_),
        disruption_(cluster_, registry_, backoffs_, displaced_, options_),
        drainer_(cluster_, clock_, registry_, store_, resizer_, backoffs_, guards_, displaced_,
                 disruption_, options_),
        replacer_(cluster_, registry_, store_, resizer_, backoffs_, displaced_, disruption_,
                  options_),
        upsizer_(cluster_, guards_, disruption_, options_),
        downsizer_(registry_, store_, resizer_, replacer_, backoffs_, guards_, disruption_,
                   options_) {
    plan_options_.exclude_from_quotas = [this](const kube::Node& node) {
      const auto& excluded = options_.plan.exclude_from_quotas;
      return registry_.dead_nodes().contains(node.meta.name) || (excluded && excluded(node));
    };
  }

  absl::Status RunOnce() {
    const absl::Time now = clock_.Now();
    status_.reset();
    next_look_ = absl::InfiniteFuture();
    absl::Status status = Run(now);
    pacer_.Ran(now, status.ok() ? std::min({drainer_.next_step(), upsizer_.next_step(), next_look_})
                                : absl::InfiniteFuture());
    return status;
  }

  void NoticePendingPod() { pacer_.NoticePod(clock_.Now()); }
  absl::Time Due() const { return pacer_.Due(); }
  const LoopStatus* status() const { return status_ ? &*status_ : nullptr; }

 private:
  absl::Status Run(absl::Time now) {
    // The ledger is read first, so that no request can end unseen between it and the rest, and
    // even while nothing else can be, so that one that was lost is restored.
    if (absl::Status loaded = live_.dry_run ? absl::OkStatus() : store_.Follow(); !loaded.ok())
      return Halt("LedgerUnusable", loaded, absl::IsFailedPrecondition(loaded));
    memory_.Recall();
    if (std::exchange(adoptions_, store_.adoptions()) != store_.adoptions()) {
      backoffs_.Restore(store_.ledger(), now);
      displaced_.Restore(store_.ledger(), now);
    }
    seen_ = cluster_.Observe();
    if (!seen_.fresh.ok()) return seen_.fresh;
    ClusterState& state = *seen_.state;
    state.now = now;
    memory_.FindVanished(state.objects.quotas, now);

    if (absl::Status read = registry_.Read(); !read.ok()) return read;
    resizer_.ResolveShrinks();
    JoinGroups();
    if (!live_.dry_run) {
      // The write that ends a request must also have the member that ended it.
      memory_.Save(state.objects.quotas);
      CleanUpFailedInstances(registry_, resizer_, cluster_);
    }
    JoinGroups();
    registry_.Publish(state, plan_options_);

    Turn turn(state, plan_options_);
    absl::Status status;
    if (Advance(turn)) {
      status = Decide(turn);
    } else {
      next_look_ = now + kLookAfterRefusal;
    }
    if (!live_.dry_run) {
      memory_.Save(state.objects.quotas);
      backoffs_.Save(store_.ledger());
      displaced_.Save(store_.ledger());
      status.Update(store_.Flush());
    }
    if (live_.reports) {
      status_ = Summarise(state, registry_, upsizer_, downsizer_);
      status_->stops = replacer_.Stalls();
      for (const auto& [group, codes] : disruption_.stops())
        status_->stops[group].insert(codes.begin(), codes.end());
    }
    return status;
  }

  // Takes each drain and replacement a step on. Returns whether the turn's objects are still fit to
  // plan on, which they are not while they show a node as leaving that is staying after all.
  bool Advance(Turn& turn) {
    const auto plan_around_steps = [&] {
      turn.SetUnderway({replacer_.Steps(turn),
                        [this](const kube::Pod& pod) { return upsizer_.IsUntried(pod); },
                        &guards_.barred()});
    };
    displaced_.Count(turn.state());
    if (backoffs_.ForgetOld(turn.now())) ++epoch_;
    guards_.ForgetOld(turn.now());
    replacer_.Advance(turn);
    NoteChanges(turn.state());
    plan_around_steps();
    if (live_.dry_run) return true;
    if (replacer_.BeginDrains(turn)) {
      plan_around_steps();
      ++epoch_;
    }
    const Drainer::Outcome drained = drainer_.Advance(turn);
    downsizer_.Note(drained, turn.now());
    // Until the first plan, nothing is known of a backlog.
    const bool has_backlog = !has_planned_ || !upsizer_.limited().empty();
    if (disruption_.Observe(turn, store_.ledger(), has_backlog)) ++epoch_;
    ReserveRoom(turn, store_.ledger(), displaced_, cluster_);
    return drained.failed.empty();
  }

  void JoinGroups() {
    registry_.Join(seen_.state->objects, seen_.revision,
                   options_.declared_groups ? options_.declared_groups() : nullptr,
                   resizer_.DeletedNodes());
    resizer_.ResolveIncreases();
  }

  absl::Status Decide(Turn& turn) {
    const NodeCounts& counts = registry_.cluster_counts();
    if (!IsHealthy(counts, options_.health)) {
      return Halt("ClusterUnhealthy", absl::FailedPreconditionError(absl::StrCat(
                                          counts.unready, " of ", counts.registered(),
                                          " nodes are not ready, so no node is added or removed")));
    }
    halted_.clear();
    absl::Status status;
    Wants wants = upsizer_.Decide(turn, epoch_);
    has_planned_ = true;
    if (live_.dry_run) return Rehearse(turn, wants);
    const Wants for_pods = wants;
    // A scale-up goes out at once. Searching for savings can wait for the next turn.
    if (wants.empty() && upsizer_.next_step() == absl::InfiniteFuture()) {
      status = replacer_.Start(turn, downsizer_.Decide(turn, epoch_));
      drainer_.TaintNew();
    }
    replacer_.AddWants(turn.now(), wants);

    // The turn's scene points into the state's groups, and is not used after this.
    const auto republish = [&] {
      JoinGroups();
      registry_.Publish(*seen_.state, plan_options_);
    };
    const Growth::Outcome grown =
        growth_.Send(std::move(wants), turn.state(), republish, memory_.vanished());
    status.Update(grown.status);
    if (grown.replan || !grown.sent.empty())
      next_look_ = clock_.Now() + (grown.replan ? kLookAfterRefusal : kLookAfterRequest);
    upsizer_.NoteSent(turn, grown.sent);
    for (const std::string& group : grown.sent) {
      if (for_pods.contains(group)) downsizer_.NoteScaleUp(group, turn.now());
    }
    UpdateSoftTaints(turn, downsizer_.unneeded(), options_.shrink, clock_, cluster_);
    return status;
  }

  absl::Status Rehearse(Turn& turn, const Wants& wants) {
    const Plan plan = downsizer_.Decide(turn, epoch_);
    upsizer_.NoteSent(turn, {});
    std::vector<std::string> steps;
    for (const auto& [group, want] : wants)
      steps.push_back(absl::StrCat("grow group ", group, " by ", want.delta, " ", want.why));
    for (const ScaleDown& down : plan.scale_downs) steps.push_back("remove node " + down.node);
    for (const Replacement& swap : plan.replacements)
      steps.push_back("replace " + absl::StrJoin(swap.remove, ", "));
    const std::string text = absl::StrJoin(steps, "; ");
    if (std::exchange(rehearsed_, text) != text && !text.empty())
      cluster_.Record({.reason = "DryRun", .message = "would " + text});
    return absl::OkStatus();
  }

  // Reports a cause once, for as long as it lasts.
  absl::Status Halt(const char* reason, const absl::Status& why, bool lasting = true) {
    if (lasting && std::exchange(halted_, reason) != reason) {
      cluster_.Record({.reason = reason, .message = std::string(why.message()), .warning = true});
    }
    return why;
  }

  void NoteChanges(const ClusterState& state) {
    const Ledger& ledger = store_.ledger();
    ReportProviderFaults(state.now);
    if (registry_.revision() == planned_revision_ && ledger.removals == planned_removals_ &&
        ledger.replacements == planned_replacements_) {
      return;
    }
    planned_revision_ = registry_.revision();
    planned_removals_ = ledger.removals;
    planned_replacements_ = ledger.replacements;
    ++epoch_;
    if (absl::c_linear_search(options_.plan.scale_up.expanders, Expander::kPriority))
      ReadPriorities(state);
  }

  // A cloud's errors often carry a request ID, so a text that changes is not news at once.
  void ReportProviderFaults(absl::Time now) {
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
  void ReadPriorities(const ClusterState& state) {
    const absl::StatusOr<GroupPriorities> priorities =
        ReadGroupPriorities(state, options_.config_namespace);
    plan_options_.scale_up.group_priorities = priorities.value_or(GroupPriorities()).by_group;
    const std::string fault(priorities.status().message());
    if (std::exchange(priorities_fault_, fault) != fault && !fault.empty()) {
      cluster_.Record({.reason = "PriorityConfigMapInvalid", .message = fault, .warning = true});
    }
  }

  const Live& live_;
  Cluster& cluster_;
  const cloudprovider::Clock& clock_;
  const LoopOptions& options_;
  LedgerStore& store_;
  PlanOptions plan_options_;

  Pacer pacer_;
  Backoffs backoffs_;
  DisplacedPods displaced_;
  GroupRegistry registry_;
  Resizer resizer_;
  MemoryKeeper memory_;
  Growth growth_;
  Guards guards_;
  DisruptionGuard disruption_;
  Drainer drainer_;
  Replacer replacer_;
  Upsizer upsizer_;
  Downsizer downsizer_;

  Cluster::Observation seen_;
  std::optional<uint64_t> adoptions_;
  // All that a decision depends on, but for the time, as of the last change of `epoch_`.
  uint64_t planned_revision_ = 0;
  std::vector<Ledger::Removal> planned_removals_;
  std::vector<Ledger::Swap> planned_replacements_;
  uint64_t epoch_ = 1;
  bool has_planned_ = false;
  absl::Time next_look_;
  std::optional<LoopStatus> status_;
  std::string rehearsed_;
  std::string halted_;
  std::string priorities_fault_;
  // By group: when its faults were last reported, and what they were.
  std::map<std::string, std::pair<absl::Time, std::vector<std::string>>> reported_faults_;
};

Loop::Loop(Cluster& cluster, cloudprovider::CloudProvider& cloud, const cloudprovider::Clock& clock,
           LoopOptions options, Live live)
    : lasting_(
          std::make_unique<Lasting>(cluster, cloud, clock, std::move(options), std::move(live))) {}

Loop::~Loop() = default;

// Objects are dated by the wall clock, so the loop follows it. The ledger's times move along, and
// the waits that are in memory start again, so that a step shortens none.
void Loop::FollowWallClock() {
  const absl::Duration drift = lasting_->clock.Drift();
  if (absl::AbsDuration(drift) < kLeastStep) return;
  lasting_->clock.Step(drift);
  lasting_->store.ShiftTimes(drift);
  leader_.reset();
}

absl::Status Loop::RunOnce() {
  FollowWallClock();
  if (leader_ == nullptr) leader_ = std::make_unique<Leader>(*lasting_);
  return leader_->RunOnce();
}

absl::Status Loop::StandBy() {
  leader_.reset();
  return lasting_->live.dry_run ? absl::OkStatus() : lasting_->store.Follow();
}

void Loop::NoticePendingPod() {
  if (leader_ != nullptr) leader_->NoticePendingPod();
}

absl::Time Loop::Due() const {
  return leader_ == nullptr ? absl::InfinitePast() : leader_->Due() + lasting_->clock.Drift();
}

const LoopStatus* Loop::status() const { return leader_ == nullptr ? nullptr : leader_->status(); }

}  // namespace plimsoll::autoscaler
