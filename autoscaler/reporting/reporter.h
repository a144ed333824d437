#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "autoscaler/actuation/cluster.h"
#include "autoscaler/control/status.h"
#include "autoscaler/quotastatus/quota_status.h"
#include "autoscaler/reporting/missing_rules.h"
#include "kube/client/client.h"
#include "plimsoll/quota/totals.h"

namespace plimsoll::autoscaler {

// Named after Cluster Autoscaler's flags, with their defaults.
struct ReporterOptions {
  std::string address = ":8085";
  std::string namespace_name = "kube-system";
  bool write_status_config_map = true;
  std::string status_config_map_name = "cluster-autoscaler-status";
  bool record_duplicated_events = false;
  bool per_group_metrics = false;
  absl::Duration max_inactivity = absl::Minutes(10);
  absl::Duration max_failing_time = absl::Minutes(15);
  absl::Duration max_startup_time = absl::Minutes(20);
  quota::Totals totals;
  bool dry_run = false;  // Nothing is written to the API server.
  std::function<std::vector<QuotaStatusController::Usage>()> quota_usages;  // Asked at each scrape.
};

// Tells the world what the loop does: log lines, events, the status ConfigMap, /metrics and
// /health-check. Thread-safe, and no call waits for the API server.
class Reporter {
 public:
  // Fails if it cannot listen.
  static absl::StatusOr<std::unique_ptr<Reporter>> Create(kube::Client& client,
                                                          ReporterOptions options);
  virtual ~Reporter() = default;

  // Until then it is a standby, which is always healthy and writes nothing.
  virtual void StartLeading() = 0;
  // After losing the Lease, until the next StartLeading. The status ConfigMap is left to another.
  virtual void StandBy() = 0;
  virtual void Record(Event event) = 0;
  // `status` is null if the cycle could not read the world.
  virtual void NoteCycle(const absl::Status& outcome, absl::Duration took,
                         const LoopStatus* status) = 0;
  // All the RBAC rules that are missing now. Each is one warning, and is in the status ConfigMap
  // until it leaves the list. A standby only logs them, unless one keeps it from the Lease.
  virtual void NoteMissingRules(std::vector<MissingRule> rules) = 0;
  // On a clean exit: sends what is queued, for a second at most, and deletes the status ConfigMap.
  virtual void StopLeading() = 0;
};

}  // namespace plimsoll::autoscaler
