#include "kube/devices/device_counts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/functional/function_ref.h"
#include "base/lookup.h"
#include "kube/devices/device_selectors.h"
#include "kube/resource_pools.h"

namespace plimsoll::kube {
namespace {

using Names = std::set<std::string>;

// The limited names that a device adds one to.
Names NamesOf(const std::vector<DeviceClass>& classes,
              absl::FunctionRef<bool(size_t)> is_of_class) {
  Names names;
  for (size_t i = 0; i < classes.size(); ++i) {
    if (!is_of_class(i)) continue;
    names.insert({std::string(kDraDevices) + classes[i].meta.name,
                  kClassResourcePrefix + classes[i].meta.name});
    if (!classes[i].extended_resource.empty()) names.insert(classes[i].extended_resource);
  }
  return names;
}

void Add(const Names& names, int64_t devices, ResourceList& counts) {
  for (const std::string& name : names) counts[name] += Quantity::FromValue(devices);
}

// By node and kind. While a pool is being published anew, the devices of its older slices count
// too.
auto CountByKind(const std::vector<ResourceSlice>& slices, DeviceSelectors& selectors) {
  absl::flat_hash_map<std::pair<std::string_view, DeviceSelectors::KindId>, int64_t> counts;
  for (ResourcePool& pool : PoolsOf(slices)) {
    if (!pool.complete) pool.slices.insert(pool.slices.end(), pool.older.begin(), pool.older.end());
    std::set<std::string_view> seen;
    for (const ResourceSlice* slice : pool.slices) {
      for (const Device& device : slice->devices) {
        const std::string& node = NodesOf(*slice, device).name;
        if (!node.empty() && (pool.complete || seen.insert(device.name).second))
          ++counts[{node, selectors.KindOf(slice->driver, device)}];
      }
    }
  }
  return counts;
}

}  // namespace

std::shared_ptr<const DeviceCounts> DeviceCounts::From(const Objects& objects) {
  if (objects.device_classes.empty()) return nullptr;
  auto counts = std::make_shared<DeviceCounts>();
  counts->classes_ = objects.device_classes;
  DeviceSelectors selectors;
  std::vector<std::vector<DeviceSelectors::SelectorId>> by_class;
  for (const DeviceClass& device_class : objects.device_classes) {
    std::vector<cel::Program>& programs = counts->programs_.emplace_back();
    by_class.emplace_back();
    for (const std::string& expression : device_class.selectors) {
      absl::StatusOr<cel::Program> program = cel::Program::Compile(expression);
      if (!program.ok()) continue;
      programs.push_back(*std::move(program));
      by_class.back().push_back(selectors.Add(expression));
    }
  }

  const auto devices = CountByKind(objects.resource_slices, selectors);
  std::vector<Names> names;
  for (DeviceSelectors::KindId kind = 0; kind < selectors.kinds().size(); ++kind) {
    names.push_back(NamesOf(counts->classes_, [&](size_t i) {
      return selectors.Evaluate(by_class[i], kind) != DeviceSelectors::Verdict::kNo;
    }));
  }
  for (const auto& [key, count] : devices)
    Add(names[key.second], count, counts->by_node_[std::string(key.first)].counts);
  std::vector<std::vector<std::string>> drivers = PoolDriversOf(objects);
  for (size_t i = 0; i < drivers.size(); ++i) {
    if (!drivers[i].empty())
      counts->by_node_[objects.nodes[i].meta.name].pool_drivers = std::move(drivers[i]);
  }
  return counts;
}

ResourceList DeviceCounts::Count(const std::vector<ResourceSlice>& slices) const {
  ResourceList counts;
  for (const ResourceSlice& slice : slices) {
    for (const Device& device : slice.devices) {
      const auto passes = [&](const cel::Program& program) {
        int64_t cost = 0;
        return program.Matches(slice.driver, device, cost).value_or(true);
      };
      Add(NamesOf(classes_, [&](size_t i) { return std::ranges::all_of(programs_[i], passes); }), 1,
          counts);
    }
  }
  return counts;
}

ResourceList DeviceCounts::Of(const Node& node, const Node* group_template) const {
  if (!node.resource_slices.empty()) return Count(node.resource_slices);
  Published published = FindOr(by_node_, node.meta.name);
  if (group_template != nullptr &&
      !HasPublished(published.pool_drivers, group_template->resource_slices)) {
    for (const auto& [name, promised] : Count(group_template->resource_slices))
      published.counts[name] = std::max(published.counts[name], promised);
  }
  return std::move(published.counts);
}

bool DeviceCounts::AgreesOn(const std::string& node, const DeviceCounts& other) const {
  const Published* own = FindOrNull(by_node_, node);
  const Published* others = FindOrNull(other.by_node_, node);
  return own == nullptr || others == nullptr ? own == others : *own == *others;
}

}  // namespace plimsoll::kube
