#include <string>
#include <vector>

#include "cmd/flags/flag.h"
#include "cmd/flags/values.h"

namespace plimsoll::cli {
namespace {

constexpr int kMostWorkers = 256;
constexpr absl::Duration kLeastPeriod = absl::Milliseconds(1);

std::vector<Flag> ProviderFlags(Settings& settings) {
  const auto choose = [&settings](const std::string& name) {
    settings.cluster_api.chosen = name == "clusterapi" && settings.command != kSimulate;
    // The other commands take a whole command line of Cluster Autoscaler's, whatever its cloud.
    const bool needs_one = settings.command == kRun && !settings.has_provider;
    if (!needs_one || settings.cluster_api.chosen || name == "externalgrpc")
      return absl::OkStatus();
    return absl::InvalidArgumentError(
        "only externalgrpc and clusterapi are supported; other clouds need a plugin");
  };
  return {
      {"cloud-provider",
       {.placeholder = "NAME", .read = choose},
       "externalgrpc",
       "externalgrpc or clusterapi"},
      {"node-group-auto-discovery", Repeated("SPEC", &settings.cluster_api.discovery), "",
       "Which of Cluster API's groups to manage, as in clusterapi:namespace=N,clusterName=C"},
      {"clusterapi-cloud-config-authoritative",
       Switch(&settings.cluster_api.cloud_config_authoritative), "",
       "Without --cloud-config, the management cluster is the one that this runs in"},
  };
}

std::vector<Flag> ClusterFlags(kube::ClientOptions& client) {
  std::vector<Flag> flags = {
      {"kubeconfig", Text("PATH", &client.kubeconfig), "",
       "Read the cluster from this file's API server"},
      {"context", Text("NAME", &client.context), "", "The kubeconfig's context to use"},
      {"kubernetes", Text("URL", &client.server), "",
       "The API server, where there is no kubeconfig"},
  };
  for (Flag& flag : flags) flag.exclusive = true;
  return flags;
}

std::vector<Flag> RunFlags(Settings& settings) {
  autoscaler::ServiceOptions& service = settings.service;
  return {
      {"dry-run", Switch(&service.dry_run), "",
       "Decide, log and export metrics, but write nothing and take no Lease"},
      {"concurrent-resource-quota-syncs", Integer(&service.quota_status.workers, 1, kMostWorkers),
       "5", "Workers that write quota status"},
      {"resource-quota-sync-period", Duration(&service.quota_status.sync_period, kLeastPeriod),
       "5m", "How often every quota is counted again"},
      {"kube-client-qps", Number(&settings.client.qps), "5",
       "Status writes a second, and as many events"},
      {"kube-client-burst", Integer(&settings.client.burst, 1), "10",
       "How many may go at once after a pause"},
      {"user-agent", Text("TEXT", &settings.client.user_agent), "plimsoll",
       "Sent to the API server"},
      {"v", Integer(&settings.verbosity), "0", "From 5, also log events of pods and nodes", 'v'},
      {"logging-format", Choice("FORMAT", &settings.logs_json, {{"text", false}, {"json", true}}),
       "text", "text or json"},
  };
}

std::vector<Flag> BatchFlags(Settings& settings) {
  autoscaler::BatchFlags& batch = settings.service.batch;
  return {
      {"enable-provisioning-requests", Switch(&batch.provisioning_requests), "",
       "Serve a live cluster's ProvisioningRequests; in files they need no flag"},
      {"check-capacity-processor-instance",
       Text("NAME", &settings.loop.plan.batch.processor_instance), "",
       "Serve the check-capacity requests that name this processorInstance"},
      {"capacity-buffer-pod-injection-enabled", Switch(&batch.buffer_pods), "",
       "Keep room for a live cluster's CapacityBuffers; in files they need no flag"},
      {"capacity-buffer-controller-enabled", Switch(&batch.buffer_status), "",
       "Write their status"},
  };
}

std::vector<Flag> ElectionFlags(kube::LeaseOptions& lease) {
  return {
      {"leader-elect", Switch(&lease.elect), "true", "Act only while holding the Lease"},
      {"leader-elect-resource-name", Text("NAME", &lease.name), "cluster-autoscaler",
       "The Lease, which also holds the ledger"},
      {"leader-elect-lease-duration", Duration(&lease.duration, kLeastPeriod), "15s",
       "How long others wait for a silent leader"},
      {"leader-elect-renew-deadline", Duration(&lease.renew_deadline, kLeastPeriod), "10s",
       "How long a leader that cannot renew goes on"},
      {"leader-elect-retry-period", Duration(&lease.retry_period, kLeastPeriod), "2s",
       "Between tries to take or renew the Lease"},
  };
}

std::vector<Flag> ReportFlags(autoscaler::ReporterOptions& report) {
  return {
      {"address", Text("HOST:PORT", &report.address), ":8085",
       "Where /metrics and /health-check are served"},
      {"write-status-configmap", Switch(&report.write_status_config_map), "true",
       "Keep a status ConfigMap"},
      {"status-config-map-name", Text("NAME", &report.status_config_map_name),
       "cluster-autoscaler-status", "Its name"},
      {"record-duplicated-events", Switch(&report.record_duplicated_events), "",
       "Send every repeat of an event"},
      {"emit-per-nodegroup-metrics", Switch(&report.per_group_metrics), "",
       "Export each group's sizes"},
      {"max-inactivity", Duration(&report.max_inactivity), "10m",
       "Unhealthy after this long without a cycle"},
      {"max-failing-time", Duration(&report.max_failing_time), "15m",
       "Or without one that succeeds"},
      {"max-startup-time", Duration(&report.max_startup_time), "20m", "Or this long, at first"},
  };
}

}  // namespace

std::vector<Section> LiveSections(Settings& settings) {
  constexpr unsigned kLive = kQuota | kPlan | kExplain | kRun | kCheckProvider;
  return {{"The provider", kLive, ProviderFlags(settings)},
          {kLiveCluster, kLive, ClusterFlags(settings.client)},
          {"Requests and buffers", kPlan | kExplain | kSimulate | kRun, BatchFlags(settings)},
          {"Running", kRun, RunFlags(settings)},
          {"Leader election", kRun, ElectionFlags(settings.service.lease)},
          {"Reports", kRun, ReportFlags(settings.service.reporter)}};
}

}  // namespace plimsoll::cli
