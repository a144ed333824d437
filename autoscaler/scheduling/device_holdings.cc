#include "autoscaler/scheduling/device_holdings.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/scheduling/device_matchers.h"
#include "base/lookup.h"
#include "kube/resource_pools.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<int64_t> ShareOf(const kube::AllocatedDevice& result, const kube::Device& device) {
  std::vector<int64_t> share;
  for (const kube::DeviceCapacity& capacity : device.capacity) {
    const kube::Quantity* consumed =
        FindCapacity(result.consumed_capacity, result.driver, capacity);
    share.push_back(DeviceAmount(consumed != nullptr ? *consumed : capacity.value));
  }
  return share;
}

}  // namespace

HoldingRecorder::HoldingRecorder(const std::vector<kube::ResourceClaim>& claims, DeviceModel& model)
    : claims_(claims), model_(model), is_added_(claims.size()) {
  model.held.resize(model.sources.size());
  if (claims.empty()) return;
  absl::flat_hash_set<const kube::Device*> cluster_wide;
  for (uint32_t i = 0; i < model.cluster_wide_sources.size(); ++i) {
    const auto [slice, device] = model.cluster_wide_sources[i];
    pools_[{slice->driver, slice->pool}].push_back({kNone, DeviceModel::kClusterWide | i, device});
    cluster_wide.insert(device);
  }
  for (NodeId node = 0; node < model.sources.size(); ++node) {
    const kube::ResourceSlice* latest = nullptr;
    std::vector<Place>* pool = nullptr;
    for (uint32_t i = 0; i < model.sources[node].size(); ++i) {
      const auto [slice, device] = model.sources[node][i];
      // A slice that is only promised names no node, and may have the pool's name of a real one.
      if (kube::NodesOf(*slice, *device).name.empty() || cluster_wide.contains(device)) continue;
      if (std::exchange(latest, slice) != slice) pool = &pools_[{slice->driver, slice->pool}];
      pool->push_back({node, i, device});
    }
  }
}

HoldingId HoldingRecorder::Add(ClaimId id, const kube::ResourceClaim& claim, NodeId& node) {
  is_added_[&claim - claims_.data()] = true;
  DeviceModel::Holding holding = {id};
  bool any_cluster_wide = false;
  for (const kube::AllocatedDevice& result : claim.allocation->devices) {
    const std::vector<Place>* pool = FindOrNull(pools_, {result.driver, result.pool});
    if (pool == nullptr || result.admin_access) continue;
    const auto place = absl::c_find_if(
        *pool, [&](const Place& each) { return each.device->name == result.device; });
    if (place == pool->end()) continue;
    if (node == kNone) node = place->node;
    if (place->node != kNone && place->node != node) continue;
    any_cluster_wide = any_cluster_wide || place->node == kNone;
    holding.picks.push_back(
        {place->number, place->device->allows_multiple_allocations
                            ? model_.shares.Intern(ShareOf(result, *place->device))
                            : kNone});
  }
  const HoldingId added = model_.holdings.Intern(holding);
  const auto insert = [&](DeviceModel::Holdings& list) {
    list.insert(absl::c_upper_bound(list, added), added);
  };
  if (node != kNone && !holding.picks.empty()) insert(model_.held[node]);
  if (any_cluster_wide) insert(model_.held_cluster_wide);
  return added;
}

size_t HoldingRecorder::AddOwn(ClaimId id, const kube::ResourceClaim& claim, NodeId node) {
  return model_.holdings[Add(id, claim, node)].picks.size();
}

void HoldingRecorder::AddTheRest() {
  for (ClaimId id = 0; id < model_.claims.size(); ++id) {
    if (model_.claims[id].shared == kNone) continue;
    DeviceModel::SharedClaim& shared = model_.shared_claims[model_.claims[id].shared];
    if (shared.object->allocation) shared.holding = Add(id, *shared.object, shared.node);
  }
  for (size_t i = 0; i < claims_.size(); ++i) {
    NodeId node = kNone;
    if (claims_[i].allocation && !is_added_[i]) Add(kNone, claims_[i], node);
  }
}

}  // namespace plimsoll::autoscaler
