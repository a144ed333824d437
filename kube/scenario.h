#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

// A plimsoll/v1 Scenario: what befalls a cluster in a simulation. Times are from its start.
struct Scenario {
  // Chances from 0 to 1.
  struct Faults {
    double failed_call = 0;
    double lost_answer = 0;
    double late_effect = 0;
    double failed_boot = 0;
    double restart = 0;
    std::optional<absl::Duration> until;
    double error_after_effect = 0;
    double odd_variant = 0;
  };
  struct Cloud {
    absl::Duration stale_for;
    absl::Duration termination_delay;
  };

  struct Scale {
    std::string workload;  // NAMESPACE/NAME
    int32_t replicas = 0;
  };
  struct StockOut {
    std::string node_group;
    absl::Duration lasts;
    bool silent = false;
  };
  struct LoseNodes {
    std::string node_group;
    int32_t count = 0;
  };
  // Its pods are admitted, and its workloads stand for no pods yet.
  struct Apply {
    Objects objects;
    std::vector<NodeGroupManifest> node_groups;
  };
  struct Event {
    absl::Duration at;
    std::variant<Scale, StockOut, LoseNodes, Apply> action;
    std::string location;  // Of the action, for messages.
  };

  ObjectMeta meta;
  absl::Duration duration = absl::Hours(1);
  absl::Duration boot_delay = absl::Seconds(90);
  Cloud cloud;
  Faults faults;
  std::vector<Event> events;  // In order of time, then as written.
  std::string location;       // "FILE: Scenario/NAME"
};

}  // namespace plimsoll::kube
