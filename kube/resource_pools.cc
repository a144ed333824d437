#include "kube/resource_pools.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/lookup.h"

namespace plimsoll::kube {

std::vector<ResourcePool> PoolsOf(const std::vector<ResourceSlice>& slices) {
  std::vector<const ResourceSlice*> sorted;
  sorted.reserve(slices.size());
  for (const ResourceSlice& slice : slices) sorted.push_back(&slice);
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const ResourceSlice* a, const ResourceSlice* b) {
                     return std::tie(a->driver, a->pool, b->pool_generation, a->meta.name) <
                            std::tie(b->driver, b->pool, a->pool_generation, b->meta.name);
                   });

  std::vector<ResourcePool> pools;
  for (const ResourceSlice* slice : sorted) {
    if (pools.empty() || pools.back().name() != slice->pool ||
        pools.back().driver() != slice->driver)
      pools.emplace_back();
    ResourcePool& pool = pools.back();
    if (!pool.slices.empty() && slice->pool_generation < pool.slices.front()->pool_generation) {
      pool.older.push_back(slice);
      continue;
    }
    pool.slices.push_back(slice);
    const int64_t announced = pool.slices.front()->pool_slices;
    pool.complete = announced == 0 || announced == std::ssize(pool.slices);
  }
  return pools;
}

bool Selects(const NodeSelector& selector, const Labels& labels, std::string_view node_name) {
  return std::any_of(selector.begin(), selector.end(), [&](const NodeSelectorTerm& term) {
    if (term.fields.requirements.empty())
      return !term.labels.requirements.empty() && Matches(term.labels, labels);
    return Matches(term.labels, labels) &&
           Matches(term.fields, {{"metadata.name", std::string(node_name)}});
  });
}

std::vector<std::vector<std::string>> PoolDriversOf(const Objects& objects) {
  std::vector<std::vector<std::string>> drivers(objects.nodes.size());
  if (objects.resource_slices.empty()) return drivers;
  absl::flat_hash_map<std::string_view, size_t> positions(objects.nodes.size());
  for (size_t i = 0; i < objects.nodes.size(); ++i) positions[objects.nodes[i].meta.name] = i;

  for (const ResourcePool& pool : PoolsOf(objects.resource_slices)) {
    if (!pool.complete) continue;
    absl::InlinedVector<size_t, 2> nodes;
    const auto add = [&](const std::string& name) {
      const size_t* node = FindOrNull(positions, name);
      if (node != nullptr && (nodes.empty() || nodes.back() != *node)) nodes.push_back(*node);
    };
    for (const ResourceSlice* slice : pool.slices) {
      add(slice->nodes.name);
      if (!slice->nodes.name.empty()) continue;
      for (const Device& device : slice->devices) add(NodesOf(*slice, device).name);
    }
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    for (const size_t node : nodes) drivers[node].push_back(pool.driver());
  }
  return drivers;
}

void SetPoolDrivers(Objects& objects) {
  std::vector<std::vector<std::string>> drivers = PoolDriversOf(objects);
  for (size_t i = 0; i < drivers.size(); ++i) objects.nodes[i].pool_drivers = std::move(drivers[i]);
}

int64_t CountGpus(const std::vector<ResourceSlice>& slices) {
  int64_t gpus = 0;
  for (const ResourceSlice& slice : slices) {
    if (slice.unlikely || !IsGpuDriver(slice.driver)) continue;
    gpus += std::ssize(slice.shared_counters) +
            std::ranges::count_if(slice.devices, [](const Device& device) {
              return device.consumes_counters.empty();
            });
  }
  return gpus;
}

bool HasPublished(const std::vector<std::string>& pool_drivers,
                  const std::vector<ResourceSlice>& promised) {
  std::set<std::pair<std::string_view, std::string_view>> pools;
  for (const ResourceSlice& slice : promised) {
    if (!slice.unlikely) pools.emplace(slice.driver, slice.pool);
  }
  auto published = pool_drivers.begin();
  for (const auto& [driver, pool] : pools) {
    published = std::find(published, pool_drivers.end(), driver);
    if (published == pool_drivers.end()) return false;
    ++published;
  }
  return true;
}

}  // namespace plimsoll::kube
