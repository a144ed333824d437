#pragma once

// How the ledger stores the ResourceSlices of a new node. See stored_json.h.

#include <string>
#include <vector>

#include "plimsoll/kube/device.h"

namespace plimsoll::kube {

inline std::vector<std::string> NamesOf(DeviceAttribute::Type /*type*/) {
  return {"int", "bool", "string", "version"};
}

template <typename Visit>
void Fields(DeviceAttribute& a, Visit visit) {
  visit("domain", a.domain);
  visit("id", a.id);
  visit("type", a.type);
  visit("value", a.value);
}

template <typename Visit>
void Fields(DeviceCapacity& c, Visit visit) {
  visit("domain", c.domain);
  visit("id", c.id);
  visit("value", c.value);
  visit("default", c.default_request);
  visit("validValues", c.valid_values);
  visit("min", c.min);
  visit("max", c.max);
  visit("step", c.step);
}

template <typename Visit>
void Fields(Device& d, Visit visit) {
  visit("name", d.name);
  visit("attributes", d.attributes);
  visit("capacity", d.capacity);
  visit("consumesCounters", d.consumes_counters);
  visit("allowMultipleAllocations", d.allows_multiple_allocations);
}

template <typename Visit>
void Fields(ResourceSlice& s, Visit visit) {
  visit("driver", s.driver);
  visit("pool", s.pool);
  visit("devices", s.devices);
  visit("sharedCounters", s.shared_counters);
  visit("unlikely", s.unlikely);
}

}  // namespace plimsoll::kube
