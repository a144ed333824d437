#pragma once

// Objects that ask for room for several pods at once.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/pod.h"
#include "plimsoll/kube/quantity.h"

namespace plimsoll::kube {

// Of Kubernetes, scheduler-plugins or Volcano.
struct PodGroup {
  ObjectMeta meta;
  int32_t min_count = 0;  // How many pods must run together, less those that have succeeded.

  bool operator==(const PodGroup&) const = default;
};

struct PodTemplate {
  ObjectMeta meta;
  Pod pod;

  bool operator==(const PodTemplate&) const = default;
};

inline constexpr char kActiveCapacity[] = "buffer.x-k8s.io/active-capacity";

struct CapacityBuffer {
  struct Status {
    std::optional<int32_t> replicas;
    std::string pod_template;
    int64_t pod_template_generation = 0;
    std::vector<Condition> conditions;

    bool operator==(const Status&) const = default;
  };

  ObjectMeta meta;
  std::string strategy = kActiveCapacity;
  // Its pods are like one of these two.
  std::string pod_template;
  std::optional<OwnerReference> scalable;
  std::optional<int32_t> replicas;
  std::optional<int32_t> percentage;  // Of the scalable workload's replicas.
  ResourceList limits;
  Status status;

  bool operator==(const CapacityBuffer&) const = default;
};

inline constexpr char kCheckCapacityClass[] = "check-capacity.autoscaling.x-k8s.io";
inline constexpr char kAtomicScaleUpClass[] = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";

struct ProvisioningRequest {
  struct PodSet {
    std::string pod_template;
    int32_t count = 0;

    bool operator==(const PodSet&) const = default;
  };

  ObjectMeta meta;
  std::string class_name;
  std::vector<PodSet> pod_sets;
  Labels parameters;
  std::vector<Condition> conditions;

  bool operator==(const ProvisioningRequest&) const = default;
};

struct ResourceQuota {
  ObjectMeta meta;
  ResourceList hard;
  bool scoped = false;  // It binds only some of the namespace's pods.

  bool operator==(const ResourceQuota&) const = default;
};

}  // namespace plimsoll::kube
