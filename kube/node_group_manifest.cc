#include "kube/node_group_manifest.h"

#include <algorithm>
#include <utility>

#include "kube/well_known.h"

namespace plimsoll::kube {

Node LayOver(Node base, const Node& variant) {
  for (const auto& [key, value] : variant.meta.labels) base.meta.labels[key] = value;
  for (const auto& [key, value] : variant.meta.annotations) base.meta.annotations[key] = value;
  for (const Taint& taint : variant.taints) AddTaint(taint, base);
  for (const auto& [name, capacity] : variant.capacity) {
    const Quantity before = std::exchange(base.capacity[name], capacity);
    const auto offered = base.allocatable.find(name);
    if (offered == base.allocatable.end() || before == capacity) continue;
    offered->second = LessReserved(name, capacity, before, offered->second);
  }
  for (const auto& [name, offered] : variant.allocatable) {
    base.allocatable[name] = offered;
    base.capacity[name] = std::max(base.capacity[name], offered);
  }
  base.unschedulable |= variant.unschedulable;
  if (!variant.resource_slices.empty()) base.resource_slices = variant.resource_slices;
  return base;
}

Quantity LessReserved(std::string_view resource, const Quantity& capacity,
                      const Quantity& other_capacity, const Quantity& other_allocatable) {
  const bool cpu = resource == kCpu;
  const auto units = [cpu](const Quantity& quantity) {
    return std::max<int64_t>(cpu ? quantity.MilliValue() : quantity.Value(), 0);
  };
  const int64_t own = units(capacity);
  const int64_t left =
      own - std::clamp<int64_t>(units(other_capacity) - units(other_allocatable), 0, own);
  return cpu ? Quantity::FromMilli(left) : Quantity::FromValue(left, capacity.format());
}

void AddTaint(const Taint& taint, Node& node) {
  std::erase_if(node.taints, [&](const Taint& other) {
    return other.key == taint.key && other.effect == taint.effect;
  });
  node.taints.push_back(taint);
}

}  // namespace plimsoll::kube
