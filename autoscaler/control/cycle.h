#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "autoscaler/actuation/drainer.h"
#include "autoscaler/actuation/learnt_state_store.h"
#include "autoscaler/actuation/steady_clock.h"
#include "autoscaler/control/loop.h"
#include "autoscaler/control/pacer.h"
#include "autoscaler/control/provisioning_step.h"
#include "autoscaler/control/roll_watcher.h"
#include "autoscaler/control/scale_down_step.h"
#include "autoscaler/control/scale_up_step.h"

namespace plimsoll::autoscaler {

// What outlasts a term as leader.
struct Loop::Context {
  Cluster& cluster;
  cloudprovider::CloudProvider& cloud;
  const LoopOptions options;
  const Live live;
  SteadyClock clock;
  const EventRecorder record = [this](Event event) { cluster.Record(std::move(event)); };
  LedgerStore store = LedgerStore(cluster, clock, {live.boot_id}, record);
};

// The leader's cycle, and what it remembers from one run to the next.
class Loop::Cycle {
 public:
  explicit Cycle(Context& context);

  absl::Status Run();

  Pacer& pacer() { return pacer_; }
  const LoopStatus* status() const { return has_status_ ? &status_ : nullptr; }
  bool AwaitsNodes() const { return steering_.AwaitsNodes(); }

 private:
  absl::Status RunSteps(absl::Time now);

  absl::Status ReadLedger(absl::Time now);
  absl::Status Observe(absl::Time now);
  absl::Status RefreshGroups();
  bool AdvanceInFlight(PlanningSession& session);
  absl::Status PlanAndStart(PlanningSession& session);
  void WatchRolls(PlanningSession& session);
  absl::Status WriteLedger();
  void Report();

  absl::Status AddOwnQuotas();
  void SetPriceLists();
  void JoinGroups();
  bool FollowRequestsAndBuffers(PlanningSession& session);
  absl::Status SendScaleUps(PlanningSession& session, const Wants& for_pods);
  DisruptionGuard::Stops Stops() const;
  void ReportDryRun(PlanningSession& session, const Wants& wants);
  absl::Status Halt(const char* reason, const absl::Status& why, bool lasting = true);
  void NoteChanges(const ClusterState& state);
  void ReportProviderFaults(absl::Time now);
  void ReadPriorities(const ClusterState& state);

  const Live& live_;
  Cluster& cluster_;
  const Clock& clock_;
  const LoopOptions& options_;
  LedgerStore& store_;
  PlanOptions plan_options_;

  Pacer pacer_;
  Backoffs backoffs_;
  DisplacedPods displaced_;
  GroupRegistry registry_;
  Resizer resizer_;
  LearntStateStore memory_;
  ScaleUpSender sender_;
  ThrashGuard thrash_guard_;
  DisruptionGuard disruption_;
  Drainer drainer_;
  Replacer replacer_;
  Steering steering_;
  ScaleUpStep scale_up_;
  ScaleDownStep scale_down_;
  ProvisioningStep provisioning_;
  StatusUpdates status_updates_;
  RollWatcher roll_watcher_;

  Cluster::Observation seen_;
  std::optional<PlanningSession> session_;
  uint64_t session_publication_ = 0;  // Of the groups that it knows.
  std::vector<kube::CapacityQuota> own_quotas_;
  uint64_t own_quotas_revision_ = 0;
  size_t own_quotas_added_ =
      0;  // To the observed objects, which the cluster must get back without.
  std::shared_ptr<const std::vector<kube::PriceList>> price_lists_;
  uint64_t price_lists_revision_ = 0;
  std::vector<RollStatus> rolls_;
  std::optional<uint64_t> adoptions_;
  std::optional<uint64_t> pools_joined_at_;  // A revision of the objects.
  std::optional<uint64_t> devices_counted_at_;
  std::shared_ptr<const kube::DeviceCounts> device_counts_;
  // All that a decision depends on, but for the time, as of the last change of `epoch_`.
  std::pair<uint64_t, uint64_t> planned_revisions_;  // The registry's and the objects'.
  std::vector<Ledger::Removal> planned_removals_;
  std::vector<Ledger::ReplacementRecord> planned_replacements_;
  uint64_t epoch_ = 1;
  bool has_planned_ = false;
  absl::Time next_look_;
  absl::Time failing_since_ = absl::InfiniteFuture();  // To get as far as a scale-up.
  LoopStatus status_;
  bool has_status_ = false;
  std::pair<uint64_t, uint64_t> summarised_;  // The registry's publications and revision.
  std::string last_dry_run_;
  std::string halted_;
  std::string priorities_fault_;
  // By group: when its faults were last reported, and what they were.
  std::map<std::string, std::pair<absl::Time, std::vector<std::string>>> reported_faults_;
};

}  // namespace plimsoll::autoscaler
