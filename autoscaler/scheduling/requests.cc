#include "autoscaler/scheduling/requests.h"

#include <algorithm>

#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

const kube::ResourceList& Held(const kube::Container& container) {
  return container.held ? *container.held : container.requests;
}

void Add(kube::ResourceList& total, const kube::ResourceList& more) {
  for (const auto& [name, quantity] : more) total[name] += quantity;
}

void RaiseTo(kube::ResourceList& total, const kube::ResourceList& floor) {
  for (const auto& [name, quantity] : floor) total[name] = std::max(total[name], quantity);
}

bool IsPodLevel(std::string_view name) {
  return name == kube::kCpu || name == kube::kMemory || name.starts_with("hugepages-");
}

bool IsScheduled(std::string_view name) {
  return IsPodLevel(name) || name == "ephemeral-storage" ||
         name.starts_with("attachable-volumes-") || name.find('/') != std::string_view::npos;
}

}  // namespace

kube::ResourceList PodRequests(const kube::PodSpec& spec) {
  kube::ResourceList total;
  kube::ResourceList init_peak;
  for (const kube::Container& init : spec.init_containers) {
    if (init.sidecar) {
      Add(total, Held(init));
      continue;
    }
    kube::ResourceList moment = total;
    Add(moment, init.requests);
    RaiseTo(init_peak, moment);
  }
  for (const kube::Container& container : spec.containers) Add(total, Held(container));
  RaiseTo(total, init_peak);
  if (spec.pod_resources) {
    for (const auto& [name, quantity] : Held(*spec.pod_resources)) {
      if (IsPodLevel(name)) total[name] = quantity;
    }
  }
  Add(total, spec.overhead);
  std::erase_if(total, [](const auto& entry) { return !IsScheduled(entry.first); });
  return total;
}

std::string_view RequestLimitedBy(std::string_view name) {
  constexpr std::string_view kRequests = "requests.";
  if (name == "count/pods") return "pods";
  if (name == "requests.storage") return "";
  if (name.starts_with(kRequests)) return name.substr(kRequests.size());
  const bool plain = name == "pods" || name == "cpu" || name == "memory" ||
                     name == "ephemeral-storage" || name.starts_with("hugepages-");
  return plain ? name : "";
}

int64_t SchedulerAmount(std::string_view resource, const kube::Quantity& quantity) {
  const int64_t amount = resource == kube::kCpu ? quantity.MilliValue() : quantity.Value();
  return std::clamp<int64_t>(amount, 0, kBoundless);
}

int64_t SchedulerAmount(const kube::ResourceList& list, std::string_view resource) {
  const auto entry = list.find(resource);
  return entry == list.end() ? 0 : SchedulerAmount(resource, entry->second);
}

}  // namespace plimsoll::autoscaler
