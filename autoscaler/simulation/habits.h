// What a test can make go wrong beyond what a Scenario can say.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/time/time.h"
#include "cloudprovider/simulated/habits.h"

namespace plimsoll::autoscaler::simulation {

class Simulation;

// What is wrong with the nodes that a group gives for a while. They stay so.
struct BadImage {
  enum class Fault : uint8_t { kNeverReady, kTainted, kPodsNeverReady };

  static constexpr char kTaint[] = "agent-has-failed";

  Fault fault = Fault::kNeverReady;
  absl::Duration until = absl::InfiniteDuration();  // From the start.
};

struct ClusterHabits {
  absl::Duration slow_node_start;                  // A Node is not ready for this much longer.
  absl::Duration slice_delay = absl::Seconds(10);  // From then to its ResourceSlices.
  std::optional<absl::Duration> pod_start_time;
  std::map<std::string, BadImage> bad_images;  // By group.
  absl::Duration node_watch_lag;               // The loop sees each Node come and go this late.
  absl::Duration dead_nodes_stay;  // A Node outlasts its kubelet by this long, not ready.

  // Chances, which end with the scenario's faults. A write fails before or after it is stored.
  double ledger_write_fails = 0;
  double ledger_answer_lost = 0;
  // The leader is frozen before it has a call's answer, and another takes over.
  double freeze_in_read = 0;
  double freeze_in_ledger_write = 0;
  double freeze_in_cloud_write = 0;
  absl::Duration frozen_for;

  bool Freezes() const { return frozen_for > absl::ZeroDuration(); }
};

struct Habits {
  cloudprovider::CloudHabits cloud;  // But for the two durations that the Scenario gives.
  std::map<std::string, cloudprovider::GroupHabits> groups;
  std::set<std::string> undeclared;  // The loop is not told these groups' variants.
  ClusterHabits cluster;
  // By time from the start.
  std::multimap<absl::Duration, std::function<void(Simulation&)>> incidents;
};

}  // namespace plimsoll::autoscaler::simulation
