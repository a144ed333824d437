#include "autoscaler/simulation/resource_claims.h"

#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/resource_pools.h"

namespace plimsoll::autoscaler::simulation {
namespace {

std::string ClaimKey(const kube::Pod& pod, const kube::PodResourceClaim& entry) {
  return absl::StrCat(pod.meta.namespace_name, "/", entry.generated.value_or(entry.claim_name));
}

void Generate(const kube::Pod& pod, kube::PodResourceClaim& entry, Store& store) {
  entry.generated = absl::StrCat(pod.meta.name, "-", entry.name, "-", pod.meta.uid);
  kube::ResourceClaim claim = {
      .meta = {.name = *entry.generated, .namespace_name = pod.meta.namespace_name},
      .owner_uid = pod.meta.uid};
  for (const kube::ResourceClaimTemplate& each : store.objects.resource_claim_templates) {
    if (each.meta.name == entry.template_name &&
        each.meta.namespace_name == pod.meta.namespace_name)
      claim.spec = each.spec;
  }
  store.resource_claims.Put(std::move(claim));
}

void AddDevice(const DeviceModel& model, const DeviceModel::Pick& pick, NodeId node,
               kube::ResourceClaim::Allocation& allocation) {
  const auto [slice, device] =
      pick.device >= DeviceModel::kClusterWide
          ? model.cluster_wide_sources[pick.device - DeviceModel::kClusterWide]
          : model.sources[node][pick.device];
  kube::AllocatedDevice& result = allocation.devices.emplace_back(
      kube::AllocatedDevice{slice->driver, slice->pool, device->name});
  for (size_t i = 0; pick.share != kNone && i < device->capacity.size(); ++i) {
    const kube::DeviceCapacity& capacity = device->capacity[i];
    result.consumed_capacity[absl::StrCat(capacity.domain, capacity.domain.empty() ? "" : "/",
                                          capacity.id)] =
        kube::Quantity::FromMilli(model.shares[pick.share][i]);
  }
  const kube::DeviceNodes& nodes = kube::NodesOf(*slice, *device);
  if (!nodes.name.empty()) {
    allocation.nodes = {
        {.fields = {{{"metadata.name", kube::Requirement::Operator::kIn, {nodes.name}}}}}};
  } else if (!allocation.nodes) {
    allocation.nodes = nodes.selector;
  }
}

}  // namespace

std::vector<NewAllocation> AllocationsOn(const Draft& draft, const Shape& shape, NodeId node) {
  std::vector<NewAllocation> allocations;
  if (shape.devices == kNone) return allocations;
  const DeviceModel& model = *draft.snapshot().devices;
  for (const DeviceModel::Holding& holding : draft.devices()->Allocation(shape.devices, node)) {
    allocations.push_back({model.claims[holding.claim].extended != kNone});
    for (const DeviceModel::Pick& pick : holding.picks)
      AddDevice(model, pick, node, allocations.back().allocation);
  }
  return allocations;
}

void AllocateClaims(const std::vector<NewAllocation>& allocations, kube::Pod& pod, Store& store) {
  auto next = allocations.begin();
  std::set<std::string> reserved;
  const auto reserve = [&](kube::PodResourceClaim& entry) {
    if (entry.claim_name.empty() && !entry.generated) Generate(pod, entry, store);
    kube::ResourceClaim* claim = store.resource_claims.Find(ClaimKey(pod, entry));
    if (claim == nullptr || !reserved.insert(claim->meta.name).second) return;
    ++claim->reservations;
    if (!claim->allocation && next != allocations.end()) claim->allocation = (next++)->allocation;
  };
  for (kube::PodResourceClaim& entry : pod.spec.resource_claims) reserve(entry);
  while (next != allocations.end() && next->for_extended_resources)
    reserve(pod.spec.resource_claims.emplace_back(
        kube::PodResourceClaim{absl::StrCat("extended-", reserved.size())}));
}

void ReleaseClaims(const kube::Pod& pod, Store& store) {
  for (const kube::PodResourceClaim& entry : pod.spec.resource_claims) {
    if (entry.generated) store.resource_claims.Erase(ClaimKey(pod, entry));
    kube::ResourceClaim* claim = store.resource_claims.Find(ClaimKey(pod, entry));
    if (claim == nullptr || pod.node_name.empty() || --claim->reservations > 0) continue;
    claim->reservations = 0;
    claim->allocation.reset();
  }
}

}  // namespace plimsoll::autoscaler::simulation
