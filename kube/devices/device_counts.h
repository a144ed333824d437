#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kube/devices/cel.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

// Every DeviceClass backs the extended resource of this name followed by its own.
inline constexpr char kClassResourcePrefix[] = "deviceclass.resource.kubernetes.io/";

// What nodes' own devices add to limits: to draDevices/CLASS, and to each extended resource that
// their classes back. A device counts for a class whose selector cannot be evaluated for it.
// It keeps no pointer into the objects. Thread-safe.
class DeviceCounts {
 public:
  // Null if there is no DeviceClass.
  static std::shared_ptr<const DeviceCounts> From(const Objects& objects);

  // Until a registered node has published what its `group_template` promises, which may be null,
  // it has at least that.
  ResourceList Of(const Node& node, const Node* group_template) const;

  // Whether Of would say the same for the registered node, given the same template.
  bool AgreesOn(const std::string& node, const DeviceCounts& other) const;
  bool HasSameClasses(const DeviceCounts& other) const { return classes_ == other.classes_; }

 private:
  struct Published {
    ResourceList counts;
    std::vector<std::string> pool_drivers;

    bool operator==(const Published&) const = default;
  };

  ResourceList Count(const std::vector<ResourceSlice>& slices) const;

  std::vector<DeviceClass> classes_;
  std::vector<std::vector<cel::Program>> programs_;  // By class, those that compile.
  absl::flat_hash_map<std::string, Published> by_node_;
};

}  // namespace plimsoll::kube
