#pragma once

// The objects of Dynamic Resource Allocation, resource.k8s.io/v1.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/quantity.h"
#include "plimsoll/kube/selector.h"
#include "plimsoll/kube/taint.h"

namespace plimsoll::kube {

// The nodes that can use a device. With nothing set, that is all of them.
struct DeviceNodes {
  std::string name;
  std::optional<NodeSelector> selector;

  bool operator==(const DeviceNodes&) const = default;
};

struct DeviceAttribute {
  enum class Type : uint8_t { kInt, kBool, kString, kVersion };

  std::string domain;  // Empty for the driver's own.
  std::string id;
  Type type = Type::kString;
  std::string value;  // "12" for an int, and "true" or "false" for a bool.

  bool operator==(const DeviceAttribute&) const = default;
};

struct DeviceCapacity {
  std::string domain;  // Empty for the driver's own.
  std::string id;
  Quantity value;

  // Its requestPolicy, on a device that allows multiple allocations.
  std::optional<Quantity> default_request;
  std::vector<Quantity> valid_values;  // Rising.
  std::optional<Quantity> min;
  std::optional<Quantity> max;
  std::optional<Quantity> step;

  bool operator==(const DeviceCapacity&) const = default;
};

using CounterSets = std::map<std::string, ResourceList>;  // By name.

struct Device {
  std::string name;
  std::vector<DeviceAttribute> attributes;
  std::vector<DeviceCapacity> capacity;
  std::vector<Taint> taints;
  CounterSets consumes_counters;
  bool allows_multiple_allocations = false;
  std::optional<DeviceNodes> nodes;  // Outranks its slice's.

  bool operator==(const Device&) const = default;
};

struct ResourceSlice {
  ObjectMeta meta;
  std::string driver;
  std::string pool;
  int64_t pool_generation = 0;
  int64_t pool_slices = 0;  // resourceSliceCount. With 0, the pool is whatever slices there are.
  DeviceNodes nodes;
  std::vector<Device> devices;
  CounterSets shared_counters;
  // Only among a new node's: quotas charge for its devices, but no pod is planned onto them.
  bool unlikely = false;

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceClass {
  ObjectMeta meta;
  std::vector<std::string> selectors;  // CEL expressions, all of which a device must pass.
  std::string extended_resource;

  bool operator==(const DeviceClass&) const = default;
};

// An `exactly`, or one of a `firstAvailable`.
struct DeviceChoice {
  std::string name;  // Empty for an `exactly`.
  std::string device_class;
  std::vector<std::string> selectors;
  bool all = false;
  int64_t count = 1;
  bool admin_access = false;
  std::vector<Toleration> tolerations;
  ResourceList capacity;  // By name, as written.

  bool operator==(const DeviceChoice&) const = default;
};

struct DeviceRequest {
  std::string name;
  std::vector<DeviceChoice> choices;  // The first that can be met is taken.

  bool operator==(const DeviceRequest&) const = default;
};

struct DeviceConstraint {
  std::vector<std::string> requests;  // REQUEST or REQUEST/CHOICE. With none, it covers all.
  std::string attribute;              // DOMAIN/ID.
  bool distinct = false;              // distinctAttribute, as against matchAttribute.

  bool operator==(const DeviceConstraint&) const = default;
};

struct ResourceClaimSpec {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  std::string problem;  // Why it cannot be understood, if it cannot.

  bool operator==(const ResourceClaimSpec&) const = default;
};

struct AllocatedDevice {
  std::string driver;
  std::string pool;
  std::string device;
  bool admin_access = false;
  ResourceList consumed_capacity;  // By name, as written.

  bool operator==(const AllocatedDevice&) const = default;
};

struct ResourceClaim {
  struct Allocation {
    std::vector<AllocatedDevice> devices;
    std::optional<NodeSelector> nodes;  // Absent means all.

    bool operator==(const Allocation&) const = default;
  };

  ObjectMeta meta;
  std::string owner_uid;  // Of its controller.
  ResourceClaimSpec spec;
  std::optional<Allocation> allocation;
  int32_t reservations = 0;  // The length of status.reservedFor.

  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceClaimTemplate {
  ObjectMeta meta;
  ResourceClaimSpec spec;

  bool operator==(const ResourceClaimTemplate&) const = default;
};

}  // namespace plimsoll::kube
