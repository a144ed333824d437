#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/quantity.h"

namespace plimsoll::kube {

struct Taint {
  enum class Effect : uint8_t { kNoSchedule, kPreferNoSchedule, kNoExecute };

  std::string key;
  std::string value;
  Effect effect = Effect::kNoSchedule;

  bool operator==(const Taint&) const = default;
};

struct Node {
  ObjectMeta meta;
  std::string provider_id;
  bool unschedulable = false;
  std::vector<Taint> taints;
  ResourceList capacity;     // What quotas count.
  ResourceList allocatable;  // What pods may use. None fits unless it has "pods".
  // Ready is True, and neither DiskPressure nor NetworkUnavailable is.
  bool ready = true;
  std::vector<std::string> declared_features;
  // Set while Ready is not True, if its condition says since when.
  std::optional<absl::Time> not_ready_since;

  bool operator==(const Node&) const = default;
};

}  // namespace plimsoll::kube
