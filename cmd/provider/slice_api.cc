#include "cmd/provider/slice_api.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "kube/client/encode.h"

namespace plimsoll::provider {
namespace {

using Json = nlohmann::json;

constexpr char kSlicesPath[] = "/apis/resource.k8s.io/v1/resourceslices";

template <typename Named>
std::string NameOf(const Named& named) {
  return named.domain.empty() ? named.id : absl::StrCat(named.domain, "/", named.id);
}

Json Encode(const kube::DeviceAttribute& attribute) {
  using enum kube::DeviceAttribute::Type;
  if (attribute.type == kInt || attribute.type == kBool)
    return {{attribute.type == kInt ? "int" : "bool", Json::parse(attribute.value)}};
  return {{attribute.type == kString ? "string" : "version", attribute.value}};
}

Json Encode(const kube::DeviceCapacity& capacity) {
  Json json = {{"value", capacity.value.ToString()}};
  if (capacity.default_request)
    json["requestPolicy"]["default"] = capacity.default_request->ToString();
  for (const kube::Quantity& value : capacity.valid_values)
    json["requestPolicy"]["validValues"].push_back(value.ToString());
  for (const auto& [name, bound] :
       {std::pair("min", capacity.min), {"max", capacity.max}, {"step", capacity.step}}) {
    if (bound) json["requestPolicy"]["validRange"][name] = bound->ToString();
  }
  return json;
}

Json Encode(const kube::CounterSets& sets, const char* name_key) {
  Json list = Json::array();
  for (const auto& [set, counters] : sets) {
    list.push_back({{name_key, set}});
    for (const auto& [name, amount] : counters)
      list.back()["counters"][name] = {{"value", amount.ToString()}};
  }
  return list;
}

Json Encode(const kube::Device& device) {
  Json json = {{"name", device.name},
               {"consumesCounters", Encode(device.consumes_counters, "counterSet")}};
  for (const kube::DeviceAttribute& attribute : device.attributes)
    json["attributes"][NameOf(attribute)] = Encode(attribute);
  for (const kube::DeviceCapacity& capacity : device.capacity)
    json["capacity"][NameOf(capacity)] = Encode(capacity);
  for (const kube::Taint& taint : device.taints) json["taints"].push_back(kube::EncodeTaint(taint));
  if (device.allows_multiple_allocations) json["allowMultipleAllocations"] = true;
  return json;
}

Json Encode(const kube::ResourceSlice& slice) {
  Json spec = {{"driver", slice.driver},
               {"nodeName", slice.nodes.name},
               {"pool",
                {{"name", slice.pool},
                 {"generation", slice.pool_generation},
                 {"resourceSliceCount", slice.pool_slices}}},
               {"sharedCounters", Encode(slice.shared_counters, "name")}};
  for (const kube::Device& device : slice.devices) spec["devices"].push_back(Encode(device));
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceSlice"},
          {"metadata", {{"name", slice.meta.name}}},
          {"spec", std::move(spec)}};
}

}  // namespace

absl::Status PublishSlices(kube::Client& client, const std::vector<kube::ResourceSlice>& slices) {
  for (const kube::ResourceSlice& slice : slices) {
    absl::Status sent =
        client.Send({.method = "POST", .path = kSlicesPath, .body = kube::Dump(Encode(slice))})
            .status();
    if (!sent.ok() && !absl::IsAborted(sent)) return sent;
  }
  return absl::OkStatus();
}

absl::Status DeleteSlices(kube::Client& client, const std::string& node) {
  absl::Status sent =
      client
          .Send({.method = "DELETE",
                 .path = absl::StrCat(kSlicesPath,
                                      "?fieldSelector=", kube::Escape("spec.nodeName=" + node))})
          .status();
  return absl::IsNotFound(sent) ? absl::OkStatus() : sent;
}

}  // namespace plimsoll::provider
