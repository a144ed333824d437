// Runs the control loop over virtual time, against an in-memory cluster and cloud.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "autoscaler/actuation/options.h"
#include "kube/manifest/loader.h"
#include "plimsoll/kube/quantity.h"

namespace plimsoll::autoscaler {

struct SimulationResult {
  struct Moment {
    int64_t seconds = 0;
    int64_t pending = 0;
    std::vector<int32_t> instances;  // The cloud's own count, for each of `groups`.
    double price_per_hour = 0;
    std::vector<double> group_prices;  // Only if SimulationOptions::detailed.
  };
  // One limited resource of one quota, by the cloud's own count: booting and draining included.
  struct Usage {
    struct Point {
      int64_t seconds = 0;
      kube::Quantity used;
      std::optional<kube::Quantity> soft;
      std::optional<kube::Quantity> hard;
    };

    std::string quota;
    std::string resource;
    std::vector<Point> points;  // At the start and at each change.
  };
  // How long one workload's pods waited for a node, with the time so far of those still waiting.
  struct WorkloadWaits {
    std::string workload;  // NAMESPACE/NAME.
    int64_t pods = 0;
    int64_t p50_seconds = 0;
    int64_t p99_seconds = 0;
    int64_t max_seconds = 0;
    int64_t pending_at_end = 0;
  };

  // An event of the autoscaler as a whole, or of the scenario.
  struct Decision {
    int64_t seconds = 0;
    std::string reason;
    std::string message;
    bool warning = false;
  };
  struct Faults {
    int64_t failed_call = 0;
    int64_t lost_answer = 0;
    int64_t late_effect = 0;
    int64_t failed_boot = 0;
    int64_t restart = 0;
    int64_t error_after_effect = 0;
    int64_t odd_variant = 0;
  };

  std::string scenario;  // Its name, or empty if there was none.
  absl::Duration duration;
  std::vector<std::string> groups;  // By name.
  bool all_priced = true;           // Otherwise `cost` leaves out the groups with no price.
  double cost = 0;
  int64_t nodes_added = 0;
  int64_t nodes_removed = 0;
  int64_t evictions = 0;
  int64_t pending_at_end = 0;
  int64_t wait_p50_seconds = 0;
  int64_t wait_p99_seconds = 0;
  int64_t wait_max_seconds = 0;
  Faults faults;
  std::vector<Moment> timeline;  // At the start and at each change.
  // These are kept only if SimulationOptions::detailed.
  std::vector<Usage> usage;
  // Each quota's pricePerHour, whether or not it limits that. Nodes with no price are left out.
  std::vector<Usage> spend;
  std::vector<WorkloadWaits> waits;  // By name.
  std::vector<Decision> decisions;
  std::vector<std::string> warnings;
};

struct SimulationOptions {
  LoopOptions loop;
  uint64_t seed = 0;
  bool detailed = false;
  std::function<void(double share_done)> progress;
  std::optional<absl::Time> start;  // Absent: when the input's newest node or pod was made.
};

// Bad input is InvalidArgument, with the file, object and field named, before anything runs.
absl::StatusOr<SimulationResult> Simulate(kube::Manifests manifests,
                                          const SimulationOptions& options);

}  // namespace plimsoll::autoscaler
