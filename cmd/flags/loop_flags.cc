#include <vector>

#include "cmd/flags/flag.h"
#include "cmd/flags/values.h"

namespace plimsoll::cli {
namespace {

std::vector<Flag> PaceFlags(autoscaler::LoopOptions& loop) {
  autoscaler::PaceOptions& pace = loop.pace;
  return {
      {"scan-interval", Duration(&pace.scan_interval, absl::Milliseconds(1)), "10s",
       "The longest time between two loops"},
      {"frequent-loops-enabled", Switch(&pace.frequent_loops), "true",
       "New pending pods start a loop early"},
      {"steer-pods", Switch(&loop.steer_pods), "true",
       "Nominate pending pods to the nodes that were bought for them"},
      {"batch-idle-duration", Duration(&pace.batch_idle), "1s",
       "That loop starts once no pod has arrived for this long"},
      {"batch-max-duration", Duration(&pace.batch_max), "10s",
       "Or at the latest this long after the first"},
      {"bypassed-scheduler-names", CommaList("LIST", &loop.bypassed_schedulers), "",
       "Grow for these schedulers' pods before they are marked unschedulable"},
  };
}

std::vector<Flag> HealthFlags(autoscaler::HealthOptions& health) {
  return {
      {"max-node-provision-time", Duration(&health.max_provision_time), "15m",
       "Give up on an instance that has not registered by then"},
      {"force-delete-unregistered-nodes", Switch(&health.force_delete_unregistered), "",
       "Delete it even below its group's minimum size"},
      {"ok-total-unready-count", Integer(&health.ok_unready_count, 0), "3",
       "This many nodes may always be unready"},
      {"max-total-unready-percentage", Number(&health.max_unready_percentage), "45",
       "Beyond that, stop scaling while more than this percentage is unready"},
      {"initial-node-group-backoff-duration", Duration(&health.backoff.initial), "5m",
       "Leave a group alone for this long after it fails to grow"},
      {"max-node-group-backoff-duration", Duration(&health.backoff.max), "30m",
       "The wait doubles with each failure, up to this"},
      {"node-group-backoff-reset-timeout", Duration(&health.backoff.reset), "3h",
       "Forget a group's failures after this long"},
      {"node-info-cache-expire-time", Duration(&health.template_expiry), "87600h",
       "How long a node that has gone remains its group's model"},
  };
}

std::vector<Flag> WaitFlags(autoscaler::DisruptionOptions& disruption) {
  return {
      {"scale-down-unneeded-time", Duration(&disruption.unneeded_time), "10m",
       "How long a node must be unneeded before it goes"},
      {"scale-down-unready-time", Duration(&disruption.unready_time), "20m",
       "The same for a node that is not ready"},
      {"scale-down-delay-after-add", Duration(&disruption.delay_after_add), "10m",
       "Remove nothing for this long after a scale-up"},
      {"scale-down-delay-after-delete", Duration(&disruption.delay_after_delete), "0s",
       "The same after a removal"},
      {"scale-down-delay-after-failure", Duration(&disruption.delay_after_failure), "3m",
       "The same after a removal that failed"},
      {"scale-down-delay-type-local", Switch(&disruption.delays_are_local), "",
       "Those three delays hold back only the group concerned"},
      {"unremovable-node-recheck-timeout", Duration(&disruption.recheck_timeout), "5m",
       "Wait this long to look again at a node that could not go"},
      {"node-deletion-candidate-ttl", Duration(&disruption.candidate_ttl), "0s",
       "After a restart, trust candidate taints up to this age"},
  };
}

std::vector<Flag> ParallelismFlags(autoscaler::DisruptionOptions& disruption) {
  return {
      {"max-scale-down-parallelism", Integer(&disruption.max_removals, 0), "10",
       "Nodes being removed at once"},
      {"max-drain-parallelism", Integer(&disruption.max_drains, 0), "1",
       "Those among them that have pods to evict"},
      {"max-replacement-parallelism",
       CountOrPercentage(&disruption.max_replacements, &disruption.max_replacements_is_percentage),
       "10%",
       "Nodes being replaced at once: a number, or a share of all nodes that is at least one"},
      {"max-bulk-soft-taint-count", Integer(&disruption.max_soft_taints, 0), "10",
       "Candidate taints written in one loop"},
      {"max-bulk-soft-taint-time", Duration(&disruption.max_soft_taint_time), "3s",
       "Time to write them"},
  };
}

std::vector<Flag> EvictionFlags(autoscaler::EvictionOptions& eviction) {
  return {
      {"cordon-node-before-terminating", Switch(&eviction.cordon), "true",
       "Cordon a node as well as tainting it"},
      {"node-delete-delay-after-taint", Duration(&eviction.delay_after_taint), "5s",
       "Time from the taint to the first eviction"},
      {"max-pod-eviction-time", Duration(&eviction.max_eviction_time), "2m",
       "How long to retry an eviction that is refused"},
      {"max-graceful-termination-sec", Integer(&eviction.max_grace_seconds, 0, INT32_MAX), "600",
       "The most seconds that a pod gets to stop"},
      {.name = "drain-priority-config",
       .value = GraceByPriority(&eviction.grace_by_priority),
       .help = "In its place, PRIORITY:SECONDS pairs joined by commas. Lower priorities go first",
       .excludes = "max-graceful-termination-sec"},
      {"daemonset-eviction-for-empty-nodes", Switch(&eviction.evict_daemons_from_empty), "",
       "Evict DaemonSet pods from a node that has no others"},
      {"daemonset-eviction-for-occupied-nodes", Switch(&eviction.evict_daemons_from_occupied),
       "true", "Evict them from a node that has"},
      {"node-deletion-delay-timeout", Duration(&eviction.deletion_delay_timeout), "2m",
       "How long a node's annotations may delay its deletion"},
      {"node-deletion-batcher-interval", Duration(&eviction.deletion_batch_interval), "0s",
       "Gather a group's deletions for this long"},
  };
}

}  // namespace

std::vector<Section> LoopSections(autoscaler::LoopOptions& loop) {
  return {{"Pace of the loop", kSimulate | kRun, PaceFlags(loop)},
          {"Health and back-off", kSimulate | kRun, HealthFlags(loop.health)},
          {"Waits before removing", kSimulate | kRun, WaitFlags(loop.disruption)},
          {"How much at once", kSimulate | kRun, ParallelismFlags(loop.disruption)},
          {"Evicting", kSimulate | kRun, EvictionFlags(loop.eviction)}};
}

}  // namespace plimsoll::cli
