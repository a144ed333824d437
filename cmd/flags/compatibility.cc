#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "cmd/flags/flag.h"
#include "cmd/flags/values.h"

namespace plimsoll::cli {
namespace {

constexpr char kSwitches[] = R"(
  add-dir-header alsologtostderr async-node-groups aws-use-static-instance-list
  bulk-mig-instances-listing-enabled capacity-buffer-pod-dry-run-enabled
  check-capacity-batch-processing enable-graceful-degradation
  enable-inter-pod-affinity-hostname-fast-path
  debugging-snapshot-enabled dynamic-node-delete-delay-after-taint-enabled
  enable-dynamic-resource-allocation fastpath-binpacking-enabled force-delete-failed-nodes
  force-ds gce-expander-ephemeral-storage-support legacy-stderr-threshold-behavior
  log-json-split-stream log-text-split-stream logtostderr max-node-skip-eval-time-tracker-enabled
  node-autoprovisioning-enabled node-removal-latency-tracking-enabled one-output parallel-drain
  parallel-scale-up profiling regional salvo-scale-up
  scaleup-simulation-for-skipped-node-groups-enabled skip-headers skip-log-headers)";

constexpr char kIntegers[] = R"(
  check-capacity-provisioning-request-max-batch-size cluster-snapshot-parallelism
  gce-concurrent-refreshes log-file-max-size max-autoprovisioned-node-group-count
  max-empty-bulk-delete pod-injection-limit predicate-parallelism
  provisioning-request-max-backoff-cache-size scale-down-candidates-pool-min-count
  scale-down-non-empty-candidates-count scheduler-verbosity)";

constexpr char kNumbers[] = R"(
  scale-down-candidates-pool-ratio)";

constexpr char kDurations[] = R"(
  check-capacity-provisioning-request-batch-timebox gce-mig-instances-min-refresh-wait-time
  log-flush-frequency max-binpacking-time max-nodegroup-binpacking-duration
  provisioning-request-initial-backoff-time provisioning-request-max-backoff-time
  pending-pods-batching-timeout salvo-scale-up-budget)";

constexpr char kTexts[] = R"(
  alsologtostderrthreshold cluster-name estimator feature-gates
  grpc-expander-cert grpc-expander-url kube-api-content-type leader-elect-resource-lock
  leader-elect-resource-namespace lease-resource-name log-backtrace-at log-dir log-file
  log-json-info-buffer-size log-text-info-buffer-size nodes stderrthreshold vmodule)";

// Ignoring one of these would quietly give other decisions than the operator asked for.
constexpr char kRefusedSwitches[] = R"(
  enable-csi-node-aware-scheduling enable-proactive-scaleup)";

absl::Status RefuseIf(bool asked_for) {
  return asked_for ? absl::InvalidArgumentError("this feature is not supported") : absl::OkStatus();
}

absl::Status RefuseIfOn(const std::string& text) {
  bool on = false;
  const absl::Status read = Switch(&on).read(text);
  return read.ok() ? RefuseIf(on) : read;
}

}  // namespace

std::vector<Flag> CompatibilityFlags() {
  std::vector<Flag> flags;
  const auto add = [&flags](const char* names, const Value& value) {
    for (const absl::string_view name :
         absl::StrSplit(names, absl::ByAnyChar(" \n"), absl::SkipEmpty())) {
      flags.push_back({.name = std::string(name), .value = value});
    }
  };
  add(kSwitches, Switch(nullptr));
  add(kIntegers, Integer<int64_t>(nullptr));
  add(kNumbers, Number(nullptr));
  add(kDurations, Duration(nullptr));
  add(kTexts, Text("", nullptr));
  add(kRefusedSwitches, {.use = Value::Use::kSwitch, .read = RefuseIfOn});
  add("scheduler-config-file",
      {.read = [](const std::string& path) { return RefuseIf(!path.empty()); }});
  return flags;
}

}  // namespace plimsoll::cli
