#include "autoscaler/live/service.h"

#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "autoscaler/actuation/steady_clock.h"
#include "autoscaler/control/loop.h"
#include "autoscaler/live/api_cluster.h"
#include "autoscaler/quotastatus/policy_status.h"
#include "autoscaler/reporting/log.h"
#include "autoscaler/reporting/note_refusals.h"
#include "base/clock.h"
#include "kube/client/watch.h"

namespace plimsoll::autoscaler {
namespace {

// How often signals, the Lease and new pods are looked at. It is far below the batching delay.
constexpr absl::Duration kTick = absl::Milliseconds(50);
constexpr int kConcurrentReads = 8;

void Warn(const absl::Status& fault) { Log(Severity::kWarning, std::string(fault.message())); }

template <typename T>
bool HasChanged(const std::vector<T>& objects, size_t& digest) {
  size_t now = 0;
  for (const T& object : objects) now += absl::HashOf(object.meta.uid, object.meta.generation);
  return std::exchange(digest, now) != now;
}

class Service {
 public:
  Service(kube::Client& client, cloudprovider::CloudProvider& cloud, MissingRules& missing_rules,
          LoopOptions loop, const ServiceOptions& options)
      : client_(client),
        cloud_(cloud),
        missing_rules_(missing_rules),
        loop_options_(std::move(loop)),
        options_(options),
        quotas_(client, options.quota_status),
        policies_(client) {}

  absl::Status Run(const std::atomic<bool>& stop) {
    ReporterOptions reporting = options_.reporter;
    reporting.quota_usages = [this] { return quotas_.Usages(); };
    absl::StatusOr<std::unique_ptr<Reporter>> reporter =
        Reporter::Create(client_, std::move(reporting));
    if (!reporter.ok()) return reporter.status();
    reporter_ = *std::move(reporter);

    std::optional<kube::Lease> lease(std::in_place, client_, options_.lease);
    ApiCluster cluster(client_, *lease, InterestOf(loop_options_, options_.batch), Listeners(),
                       [this](Event event) { Record(std::move(event)); });
    // --capacity-quotas-enabled is about the cluster's quotas alone.
    LoopOptions loop_options = loop_options_;
    loop_options.plan.quotas_enabled |= loop_options.own_quotas != nullptr;
    loop_.emplace(cluster, cloud_, clock_, std::move(loop_options),
                  Loop::Live{.dry_run = options_.dry_run,
                             .reports = true,
                             .concurrent_reads = kConcurrentReads,
                             .boot_id = BootId()});
    for (; !stop; absl::SleepFor(kTick)) {
      const Cluster::Observation seen = cluster.Observe();
      const absl::Status& fresh = seen.fresh;
      NoticeSpecs(seen.state->objects);
      reporter_->NoteMissingRules(missing_rules_.Current(clock_.Uptime()));
      FollowLease(*lease);
      has_synced_ = has_synced_ || fresh.ok();
      // The wait for the first lists is no cycle, and no failure.
      if (term_ != 0 && (has_synced_ || !kube::IsInProgress(fresh))) Drive(fresh.ok());
    }

    Log(Severity::kInfo, "stopping");
    if (term_ != 0 && !options_.dry_run) cloud_.Cleanup().IgnoreError();
    quotas_.StopWriting();
    policies_.Publish({});
    if (term_ != 0) reporter_->StopLeading();
    loop_.reset();
    cluster.StopSteering();
    lease.reset();
    for (const kube::Lane lane : {kube::Lane::kUrgent, kube::Lane::kStatus, kube::Lane::kEvents})
      client_.Cancel(lane);
    return absl::OkStatus();
  }

 private:
  kube::ClusterCache::Listeners Listeners() {
    const auto wants_node = [this](const kube::Pod& pod) {
      // One that is nominated has room.
      if (kube::IsPending(pod) && pod.nominated_node_name.empty() &&
          (pod.marked_unschedulable || !loop_options_.bypassed_schedulers.empty()))
        news_ = true;
    };
    const auto put_node = [this](const kube::Node& node) {
      quotas_.PutNode(node);
      // A replacement may be waiting for it, and the quotas' `upcoming` is now out of date.
      if (node.meta.created > absl::Now() - absl::Seconds(5)) news_ = true;
      if (known_nodes_.insert(node.meta.name).second) new_node_ = true;
    };
    const auto replace_nodes = [this](const std::vector<kube::Node>& nodes) {
      quotas_.ReplaceNodes(nodes);
      known_nodes_.clear();
      for (const kube::Node& node : nodes) known_nodes_.insert(node.meta.name);
      new_node_ = true;
    };
    const auto delete_node = [this](const kube::Node& node) {
      quotas_.DeleteNode(node.meta.name);
      known_nodes_.erase(node.meta.name);
    };
    return {.nodes = {replace_nodes, put_node, delete_node},
            .pods = {.put = wants_node},
            .quotas = {
                [this](const auto& all) { quotas_.ReplaceQuotas(all); },
                [this](const kube::CapacityQuota& quota) { quotas_.PutQuota(quota); },
                [this](const kube::CapacityQuota& quota) { quotas_.DeleteQuota(quota.meta.name); }},
            .malformed = Warn,
            .unwatched = Warn,
            .quota_warning = Warn};
  }

  // A pause must not wait for the next scan, nor a new request. A status, which is our own writing,
  // is no news.
  void NoticeSpecs(const kube::Objects& objects) {
    if (HasChanged(objects.disruption_policies, policy_specs_)) loop_->Wake();
    if (HasChanged(objects.provisioning_requests, request_specs_)) news_ = true;
    if (HasChanged(objects.buffers, buffer_specs_)) news_ = true;
  }

  void Record(Event event) {
    if (event.reason == "ScaledUpGroup") news_ = true;  // So that `upcoming` shows it soon.
    reporter_->Record(std::move(event));
  }

  void FollowLease(const kube::Lease& lease) {
    const uint64_t term = lease.term();
    if (term == 0) {
      const std::string why(lease.trouble().message());
      if (std::exchange(standby_cause_, why) != why && !why.empty())
        Log(Severity::kInfo, "standing by: " + why);
    }
    const uint64_t before = std::exchange(term_, term);
    // Another may have led between two terms. Whatever fails here, a leader reports.
    if (term != before || (term == 0 && clock_.Uptime() >= next_standby_read_)) {
      loop_->StandBy().IgnoreError();
      next_standby_read_ = clock_.Uptime() + options_.lease.retry_period;
    }
    if (term == before) return;
    if (before != 0) {
      quotas_.StopWriting();
      policies_.Publish({});
      reporter_->StandBy();
    }
    if (term == 0) return;
    Log(Severity::kInfo, options_.dry_run ? "dry run: deciding, and writing nothing" : "leading");
    standby_cause_.clear();
    reporter_->StartLeading();
    if (!options_.dry_run) quotas_.StartWriting();
  }

  void Drive(bool fresh) {
    if (news_.exchange(false)) loop_->NoticePendingPod();
    if (new_node_.exchange(false)) loop_->NoticeNode();
    const bool recovered = fresh && !was_fresh_;
    was_fresh_ = fresh;
    if (!recovered && clock_.Now() < loop_->Due()) return;
    const absl::Duration began = clock_.Uptime();
    const absl::Status outcome = loop_->RunOnce();
    const LoopStatus* status = loop_->status();
    if (status != nullptr) quotas_.SetGroups(*status);
    if (status != nullptr && !options_.dry_run) policies_.Publish(status->rolls);
    reporter_->NoteCycle(outcome, clock_.Uptime() - began, status);
  }

  kube::Client& client_;
  cloudprovider::CloudProvider& cloud_;
  MissingRules& missing_rules_;
  const LoopOptions loop_options_;
  const ServiceOptions& options_;
  RealClock clock_;
  QuotaStatusController quotas_;
  PolicyStatusWriter policies_;
  std::unique_ptr<Reporter> reporter_;
  std::optional<Loop> loop_;

  std::atomic<bool> news_ = false;
  std::atomic<bool> new_node_ = false;
  absl::flat_hash_set<std::string> known_nodes_;  // For the thread that watches them.
  uint64_t term_ = 0;
  absl::Duration next_standby_read_;  // By the clock's Uptime.
  bool has_synced_ = false;
  bool was_fresh_ = false;
  std::string standby_cause_;
  size_t policy_specs_ = 0;
  size_t request_specs_ = 0;
  size_t buffer_specs_ = 0;
};

}  // namespace

kube::Interest InterestOf(const LoopOptions& loop, const BatchFlags& batch) {
  return {loop.config_namespace, loop.plan.quotas_enabled, batch.buffer_pods || batch.buffer_status,
          batch.provisioning_requests};
}

absl::Status Serve(kube::Client& client, cloudprovider::CloudProvider& cloud, LoopOptions loop,
                   ServiceOptions options, const std::atomic<bool>& stop) {
  loop.plan.clock = absl::Now;
  loop.plan.batch.buffers = options.batch.buffer_pods;
  loop.plan.batch.provisioning_requests = options.batch.provisioning_requests;
  loop.writes_buffer_status = options.batch.buffer_status;
  options.lease.namespace_name = options.reporter.namespace_name = loop.config_namespace;
  options.lease.elect = options.lease.elect && !options.dry_run;
  options.reporter.dry_run = options.dry_run;
  options.reporter.totals = loop.plan.totals;
  options.quota_status.tracker = {.exclude = loop.plan.exclude_from_quotas,
                                  .gpu_label = loop.gpu_label};
  MissingRules missing_rules;
  const auto noted_client =
      NoteRefusals(client, CollectionsOf(InterestOf(loop, options.batch)), missing_rules);
  const auto noted_cloud = NoteRefusals(cloud, missing_rules);
  return Service(*noted_client, *noted_cloud, missing_rules, std::move(loop), options).Run(stop);
}

}  // namespace plimsoll::autoscaler
