#include "autoscaler/control/loop.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/control/downsizer.h"
#include "autoscaler/control/pacer.h"
#include "autoscaler/control/soft_taints.h"
#include "autoscaler/control/standing.h"
#include "autoscaler/control/summary.h"
#include "autoscaler/control/upsizer.h"
#include "autoscaler/groups/priorities.h"

namespace plimsoll::autoscaler {

class Loop::Impl {
 public:
  Impl(Cluster& cluster, cloudprovider::CloudProvider& cloud, const cloudprovider::Clock& clock,
       LoopOptions options, Live live)
      : live_(live),
        cluster_(cluster),
        clock_(clock),
        options_(std::move(options)),
        plan_options_(options_.plan),
        pacer_(options_.pace),
        setbacks_(options_),
        journal_(cluster),
        inventory_(cloud, options_, live.concurrent_reads),
        gate_(cluster, cloud, clock, inventory_, journal_, setbacks_),
        janitor_(cluster, inventory_, gate_, setbacks_, options_.health),
        guards_(cluster, options_),
        drainer_(cluster, clock, inventory_, journal_, gate_, setbacks_, guards_, options_),
        replacer_(cluster, inventory_, journal_, setbacks_, options_),
        upsizer_(cluster, guards_, options_),
        downsizer_(inventory_, journal_, replacer_, setbacks_, guards_, options_) {
    plan_options_.exclude_from_quotas = [this](const kube::Node& node) {
      const auto& excluded = options_.plan.exclude_from_quotas;
      return inventory_.ghosts().contains(node.meta.name) || (excluded && excluded(node));
    };
  }

  absl::Status RunOnce() {
    const absl::Time now = clock_.Now();
    status_.reset();
    absl::Status status = Run(now);
    pacer_.Ran(now, status.ok() ? std::min(drainer_.next_step(), upsizer_.next_step())
                                : absl::InfiniteFuture());
    return status;
  }

  void NoticePendingPod() { pacer_.NoticePod(clock_.Now()); }
  absl::Time Due() const { return pacer_.Due(); }
  const LoopStatus* status() const { return status_ ? &*status_ : nullptr; }

 private:
  // All that a decision depends on, but for the time.
  using Fingerprint = std::tuple<uint64_t, int64_t, Census, std::vector<std::string>>;

  absl::Status Run(absl::Time now) {
    const Cluster::Observation seen = cluster_.Observe();
    if (!seen.fresh.ok()) return seen.fresh;
    // The ledger is read before the cloud, so that no request can end unseen between the two.
    if (absl::Status loaded = live_.dry_run ? absl::OkStatus() : journal_.Load(); !loaded.ok())
      return Halt("LedgerUnusable", loaded, absl::IsFailedPrecondition(loaded));
    if (absl::Status read = inventory_.Read(now); !read.ok()) return read;

    ClusterState& state = *seen.state;
    state.now = now;
    state.gpu_label = inventory_.gpu_label();
    setbacks_.ForgetOld(now);
    if (guards_.ForgetOld(now)) ++epoch_;
    gate_.Resolve(now);
    inventory_.Join(state.objects.nodes, seen.revision, now);
    if (!live_.dry_run) janitor_.Run(now);
    inventory_.Join(state.objects.nodes, seen.revision, now);

    Turn turn(state, plan_options_);
    const Census census = SetGroups(
        {inventory_, journal_.ledger(), janitor_, setbacks_, options_.health}, state, turn);
    replacer_.Advance(turn, census);
    NoteChanges(state, census);
    turn.SetUnderway({replacer_.Steps(),
                      [this](const kube::Pod& pod) { return upsizer_.IsUntried(pod); },
                      &guards_.barred()});
    if (!live_.dry_run) downsizer_.Note(drainer_.Advance(turn), now);

    absl::Status status = Decide(turn, census);
    status.Update(journal_.Flush());
    if (live_.reports)
      status_ = Summarise(state, census, setbacks_, upsizer_, downsizer_, options_.health);
    return status;
  }

  absl::Status Decide(Turn& turn, const Census& census) {
    if (!IsHealthy(census.cluster, options_.health)) {
      return Halt("ClusterUnhealthy",
                  absl::FailedPreconditionError(
                      absl::StrCat(census.cluster.unready, " of ", census.cluster.registered(),
                                   " nodes are not ready, so no node is added or removed")));
    }
    halted_.clear();
    absl::Status status;
    std::map<std::string, Gate::Want> wants = upsizer_.Decide(turn, epoch_);
    if (live_.dry_run) return Rehearse(turn, wants);
    const std::map<std::string, Gate::Want> for_pods = wants;
    // A scale-up goes out at once. Searching for savings can wait for the next turn.
    if (wants.empty() && upsizer_.next_step() == absl::InfiniteFuture()) {
      status = replacer_.Start(turn, downsizer_.Decide(turn, epoch_));
      drainer_.TaintNew();
    }
    replacer_.AddWants(wants);

    std::set<std::string> sent;
    status.Update(gate_.Grow(turn, wants, sent,
                             [&](Ledger& ledger) { Replacer::MarkRequested(sent, ledger); }));
    upsizer_.NoteSent(turn, sent);
    for (const std::string& group : sent) {
      if (for_pods.contains(group)) downsizer_.NoteScaleUp(group, turn.now());
    }
    UpdateSoftTaints(turn, downsizer_.unneeded(), options_.shrink, clock_, cluster_);
    return status;
  }

  absl::Status Rehearse(Turn& turn, const std::map<std::string, Gate::Want>& wants) {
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

  void NoteChanges(const ClusterState& state, const Census& census) {
    Fingerprint now = {inventory_.joins(), journal_.ledger().serial, census, {}};
    for (const NodeGroup& group : state.groups) std::get<3>(now).push_back(group.backoff);
    if (now == fingerprint_) return;
    fingerprint_ = std::move(now);
    ++epoch_;
    if (absl::c_linear_search(options_.plan.scale_up.expanders, Expander::kPriority))
      ReadPriorities(state);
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

  const Live live_;
  Cluster& cluster_;
  const cloudprovider::Clock& clock_;
  const LoopOptions options_;
  PlanOptions plan_options_;

  Pacer pacer_;
  Setbacks setbacks_;
  Journal journal_;
  Inventory inventory_;
  Gate gate_;
  Janitor janitor_;
  Guards guards_;
  Drainer drainer_;
  Replacer replacer_;
  Upsizer upsizer_;
  Downsizer downsizer_;

  Fingerprint fingerprint_;
  uint64_t epoch_ = 1;
  std::optional<LoopStatus> status_;
  std::string rehearsed_;
  std::string halted_;
  std::string priorities_fault_;
};

Loop::Loop(Cluster& cluster, cloudprovider::CloudProvider& cloud, const cloudprovider::Clock& clock,
           LoopOptions options, Live live)
    : impl_(std::make_unique<Impl>(cluster, cloud, clock, std::move(options), live)) {}

Loop::~Loop() = default;

absl::Status Loop::RunOnce() { return impl_->RunOnce(); }
void Loop::NoticePendingPod() { impl_->NoticePendingPod(); }
absl::Time Loop::Due() const { return impl_->Due(); }
const LoopStatus* Loop::status() const { return impl_->status(); }

}  // namespace plimsoll::autoscaler
