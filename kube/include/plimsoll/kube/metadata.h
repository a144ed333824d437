#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

struct OwnerReference {
  std::string kind;
  std::string name;

  bool operator==(const OwnerReference&) const = default;
};

struct ObjectMeta {
  std::string name;
  std::string namespace_name;  // Empty only for a cluster-scoped object.
  std::string uid;
  Labels labels;
  Labels annotations;
  std::optional<OwnerReference> controller;
  std::optional<absl::Time> created;
  std::optional<absl::Time> deleted;  // deletionTimestamp: the object is terminating.
  int64_t generation = 0;

  bool operator==(const ObjectMeta&) const = default;
};

// "NAMESPACE/NAME", or the name alone for a cluster-scoped object.
inline std::string QualifiedName(const ObjectMeta& meta) {
  return meta.namespace_name.empty() ? meta.name : meta.namespace_name + '/' + meta.name;
}

struct Condition {
  std::string type;
  std::string status;  // "True", "False" or "Unknown".
  std::string reason;
  std::string message;
  std::optional<absl::Time> last_transition;
  int64_t observed_generation = 0;

  bool operator==(const Condition&) const = default;
};

}  // namespace plimsoll::kube
