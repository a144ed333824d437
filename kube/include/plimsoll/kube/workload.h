#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/pod.h"
#include "plimsoll/kube/storage.h"

namespace plimsoll::kube {

// A Deployment, ReplicaSet, ReplicationController, StatefulSet, Job or DaemonSet.
struct Workload {
  ObjectMeta meta;
  std::string kind;
  Selector selector;
  // How many pods it wants now. For a Job, the lesser of its parallelism and remaining
  // completions, and 0 if it is finished or suspended. Unused for a DaemonSet.
  int32_t replicas = 1;
  // A pod as the workload would make it, but for the name.
  Pod pod_template;
  // A StatefulSet's claims, named TEMPLATE-POD, and the claims of ephemeral volumes, named
  // POD-VOLUME, before they get those names.
  std::vector<PersistentVolumeClaim> claim_templates;
  std::string update_revision;  // A StatefulSet's: the controller-revision-hash of its next pod.
};

struct PodDisruptionBudget {
  // A number of pods, or a percentage of those expected.
  struct Share {
    int32_t amount = 0;
    bool percent = false;
  };

  ObjectMeta meta;
  std::optional<Selector> selector;  // Absent matches no pod.
  std::optional<Share> min_available;
  std::optional<Share> max_unavailable;
  bool always_evict_unready = false;
  std::optional<int32_t> disruptions_allowed;  // From the status, if there is one.
  int32_t current_healthy = 0;                 // With it.
  int32_t desired_healthy = 0;
};

}  // namespace plimsoll::kube
