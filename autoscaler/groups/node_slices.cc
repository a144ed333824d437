#include "autoscaler/groups/node_slices.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr int kMostAnnotatedDevices = 1024;

bool IdentifiesDevice(const kube::DeviceAttribute& attribute) {
  const std::string id = absl::AsciiStrToLower(attribute.id);
  return attribute.type == kube::DeviceAttribute::Type::kString &&
         (absl::StrContains(id, "uuid") || absl::StrContains(id, "serial"));
}

// A member's own taints may be passing, so a new node has only those that are declared.
void AddDeclaredTaints(const Slices& declared, Slices& seen) {
  std::map<std::pair<std::string_view, std::string_view>, const kube::Device*> tainted;
  for (const kube::ResourceSlice& slice : declared) {
    for (const kube::Device& device : slice.devices) {
      if (!device.taints.empty()) tainted[{slice.driver, device.name}] = &device;
    }
  }
  for (kube::ResourceSlice& slice : seen) {
    for (kube::Device& device : slice.devices) {
      if (const kube::Device* own = FindOr(tainted, {slice.driver, device.name}))
        device.taints = own->taints;
    }
  }
}

// Cluster Autoscaler makes the same devices of them.
Slices AnnotatedSlices(const kube::Labels& annotations) {
  const std::string driver = FindOr(annotations, kube::kDraDriverAnnotation);
  int count = 0;
  if (driver.empty() || !absl::SimpleAtoi(FindOr(annotations, kube::kGpuCountAnnotation), &count) ||
      count <= 0)
    return {};
  kube::ResourceSlice slice = {.driver = driver};
  for (int i = 0; i < std::min(count, kMostAnnotatedDevices); ++i)
    slice.devices.push_back({absl::StrCat("gpu-", i), {{.id = "type", .value = "gpu"}}});
  return {std::move(slice)};
}

}  // namespace

Slices ForNewNode(const std::vector<const kube::ResourceSlice*>& published) {
  Slices slices;
  for (const kube::ResourceSlice* slice : published) {
    slices.push_back({.driver = slice->driver,
                      .pool = slice->pool,
                      .devices = slice->devices,
                      .shared_counters = slice->shared_counters});
    for (kube::Device& device : slices.back().devices) {
      device.taints.clear();
      // Such values stay equal to each other, and to none that a selector names.
      for (kube::DeviceAttribute& attribute : device.attributes) {
        if (IdentifiesDevice(attribute)) attribute.value += "-new";
      }
    }
  }
  return slices;
}

Slices DeclaredSlices(const GroupFacts& facts) {
  if (facts.declared != nullptr && !facts.declared->resource_slices.empty())
    return facts.declared->resource_slices;
  const kube::Node* given = facts.Template();
  if (given == nullptr) return {};
  return given->resource_slices.empty() ? AnnotatedSlices(given->meta.annotations)
                                        : given->resource_slices;
}

Slices LayOver(const Slices& promised, Slices seen) {
  std::map<std::string, size_t> to_skip;  // By driver.
  for (const kube::ResourceSlice& slice : seen) to_skip[slice.driver] += slice.devices.size();
  AddDeclaredTaints(promised, seen);
  for (kube::ResourceSlice slice : promised) {
    if (size_t* seen_devices = FindOrNull(to_skip, slice.driver)) {
      const size_t skipped = std::min(*seen_devices, slice.devices.size());
      *seen_devices -= skipped;
      slice.devices.erase(slice.devices.begin(),
                          slice.devices.begin() + static_cast<std::ptrdiff_t>(skipped));
      if (slice.devices.empty()) continue;
      slice.unlikely = true;
      slice.shared_counters.clear();
    }
    seen.push_back(std::move(slice));
  }
  return seen;
}

}  // namespace plimsoll::autoscaler
