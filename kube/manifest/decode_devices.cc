// The objects of Dynamic Resource Allocation. The beta versions nest a few fields differently.

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

// The API server's limits.
constexpr size_t kMaxDevices = 128;
constexpr size_t kMaxRequests = 32;  // Also of selectors and constraints.
constexpr size_t kMaxChoices = 8;
constexpr size_t kMaxAttributes = 32;

ObjectMeta WithoutAnnotations(ObjectMeta meta) {
  meta.annotations.clear();
  return meta;
}

// Sets `domain` and `id`.
template <typename Named>
Named WithName(Field field, std::string_view driver) {
  const std::string_view name = field.key();
  const size_t slash = name.find('/');
  if (slash == name.npos) return {.id = std::string(name)};
  const std::string_view domain = name.substr(0, slash);
  return {std::string(domain == driver ? "" : domain), std::string(name.substr(slash + 1))};
}

DeviceAttribute DecodeAttribute(Field field, std::string_view driver) {
  using enum DeviceAttribute::Type;
  auto attribute = WithName<DeviceAttribute>(field, driver);
  if (!field.IsMapping()) {
    field.Invalid(
        "must give its type, as in {string: a100}, {int: 8}, {bool: true} or {version: 1.2.3}");
  } else if (const Field text = field["string"]) {
    attribute.value = text.String();
  } else if (const Field number = field["int"]) {
    attribute.type = kInt;
    attribute.value = absl::StrCat(number.Int64().value_or(0));
  } else if (const Field flag = field["bool"]) {
    attribute.type = kBool;
    attribute.value = flag.Bool() ? "true" : "false";
  } else {
    // One of a later type, such as a list, is a version that fails each selector that reads it.
    field.RejectUnknown(
        {"string", "int", "bool", "version", "strings", "ints", "bools", "versions"});
    attribute.type = kVersion;
    attribute.value = field["version"].String();
  }
  return attribute;
}

DeviceCapacity DecodeCapacity(Field field, std::string_view driver) {
  auto capacity = WithName<DeviceCapacity>(field, driver);
  capacity.value = field["value"].Required().Amount().value_or(Quantity());
  const Field policy = field["requestPolicy"];
  if (!policy) return capacity;
  policy.RejectMisspelt({"default", "validValues", "validRange"});
  capacity.default_request = policy["default"].Amount();
  capacity.valid_values = DecodeEach(
      policy["validValues"], [](Field value) { return value.Amount().value_or(Quantity()); });
  std::sort(capacity.valid_values.begin(), capacity.valid_values.end());
  capacity.min = policy["validRange"]["min"].Amount();
  capacity.max = policy["validRange"]["max"].Amount();
  capacity.step = policy["validRange"]["step"].Amount();
  return capacity;
}

CounterSets DecodeCounterSets(Field list, std::string_view name_key) {
  CounterSets sets;
  for (const Field set : list.Items(kMaxRequests)) {
    ResourceList& counters = sets[set[name_key].Required().String()];
    for (const Field counter : set["counters"].Members())
      counters[std::string(counter.key())] =
          counter["value"].Required().Amount().value_or(Quantity());
  }
  return sets;
}

std::optional<DeviceNodes> DecodeDeviceNodes(Field field) {
  if (!field["nodeName"] && !field["nodeSelector"] && !field["allNodes"].Bool())
    return std::nullopt;
  return DeviceNodes{field["nodeName"].String(), DecodeNodeSelector(field["nodeSelector"])};
}

Device DecodeDevice(Field outer, std::string_view driver, bool typed) {
  const Field field = outer["basic"] ? outer["basic"] : outer;
  if (typed)
    field.RejectMisspelt({"name", "attributes", "capacity", "taints", "consumesCounters",
                          "allowMultipleAllocations"});
  Device device = {.name = outer["name"].Required().String(),
                   .consumes_counters = DecodeCounterSets(field["consumesCounters"], "counterSet"),
                   .allows_multiple_allocations = field["allowMultipleAllocations"].Bool(),
                   .nodes = DecodeDeviceNodes(field)};
  const FieldRange attributes = field["attributes"].Members();
  const FieldRange capacity = field["capacity"].Members();
  if (attributes.size() + capacity.size() > kMaxAttributes) {
    field.Invalid(
        absl::StrCat("has more attributes and capacities than the limit of ", kMaxAttributes));
    return device;
  }
  device.attributes.reserve(attributes.size());
  for (const Field each : attributes) device.attributes.push_back(DecodeAttribute(each, driver));
  for (const Field each : capacity) device.capacity.push_back(DecodeCapacity(each, driver));
  for (const Field taint : field["taints"].Items()) {
    // kube-scheduler passes over other effects.
    const std::string_view effect =
        taint["effect"].TextUnlessMisspelt({"NoSchedule", "NoExecute", "None"});
    if (effect != "NoSchedule" && effect != "NoExecute") continue;
    device.taints.push_back(
        {taint["key"].String(), taint["value"].String(), *DecodeEffect(taint["effect"])});
  }
  return device;
}

ResourceSlice DecodeSliceSpec(Field spec, bool typed) {
  ResourceSlice slice = {.driver = spec["driver"].Required().String(),
                         .pool = spec["pool"]["name"].String(),
                         .shared_counters = DecodeCounterSets(spec["sharedCounters"], "name")};
  slice.devices = DecodeEach(
      spec["devices"], [&](Field device) { return DecodeDevice(device, slice.driver, typed); },
      kMaxDevices);
  return slice;
}

std::vector<std::string> DecodeExpressions(Field selectors) {
  return DecodeEach(
      selectors, [](Field selector) { return selector["cel"]["expression"].Required().String(); },
      kMaxRequests);
}

DeviceChoice DecodeChoice(Field field) {
  field.RejectMisspelt({"name", "deviceClassName", "selectors", "allocationMode", "count",
                        "adminAccess", "tolerations", "capacity"});
  return {.device_class = field["deviceClassName"].Required().String(),
          .selectors = DecodeExpressions(field["selectors"]),
          .all = field["allocationMode"].OneOf({"ExactCount", "All"}) == 1,
          .count = std::max<int64_t>(field["count"].Int64(0).value_or(1), 1),
          .admin_access = field["adminAccess"].Bool(),
          .tolerations = DecodeEach(field["tolerations"], DecodeToleration),
          .capacity = DecodeAmounts(field["capacity"]["requests"])};
}

DeviceRequest DecodeRequest(Field field) {
  field.RejectMisspelt({"name", "exactly", "firstAvailable"});
  DeviceRequest request = {field["name"].String()};
  for (const Field choice : field["firstAvailable"].Items(kMaxChoices)) {
    request.choices.push_back(DecodeChoice(choice));
    request.choices.back().name = choice["name"].String();
  }
  if (field["exactly"])
    field.RejectMisplaced({"count", "selectors", "allocationMode", "adminAccess", "tolerations"},
                          "exactly");
  if (request.choices.empty())
    request.choices.push_back(DecodeChoice(field["exactly"] ? field["exactly"] : field));
  return request;
}

DeviceConstraint DecodeConstraint(Field field) {
  const Field distinct = field["distinctAttribute"];
  const Field attribute = distinct ? distinct : field["matchAttribute"].Required();
  if (attribute.Text().find('/') == std::string_view::npos)
    attribute.Invalid("must have a domain, as in gpu.nvidia.com/parentUUID");
  return {DecodeStrings(field["requests"]), attribute.String(), static_cast<bool>(distinct)};
}

ResourceClaimSpec DecodeClaimSpec(Field spec) {
  const int failures = spec.failures();
  spec.RejectMisspelt({"devices"});
  spec.RejectMisplaced({"requests", "constraints"}, "devices");
  const Field devices = spec["devices"];
  devices.RejectMisspelt({"requests", "constraints", "config"});
  ResourceClaimSpec decoded = {DecodeEach(devices["requests"], DecodeRequest, kMaxRequests),
                               DecodeEach(devices["constraints"], DecodeConstraint, kMaxRequests)};
  if (spec.failures() > failures) decoded.problem = spec.first_problem();
  return decoded;
}

AllocatedDevice DecodeResult(Field result) {
  return {result["driver"].String(), result["pool"].String(), result["device"].String(),
          result["adminAccess"].Bool(), DecodeAmounts(result["consumedCapacity"])};
}

}  // namespace

ResourceSlice DecodeResourceSlice(Field object) {
  const Field spec = object["spec"];
  const bool typed = !IsStored(object);
  if (typed)
    spec.RejectMisspelt({"driver", "pool", "nodeName", "nodeSelector", "allNodes",
                         "perDeviceNodeSelection", "devices", "sharedCounters"});
  ResourceSlice slice = DecodeSliceSpec(spec, typed);
  slice.meta = WithoutAnnotations(DecodeMeta(object));
  slice.pool_generation = spec["pool"]["generation"].Int64().value_or(0);
  slice.pool_slices = spec["pool"]["resourceSliceCount"].Int64(0).value_or(0);
  const std::optional<DeviceNodes> nodes = DecodeDeviceNodes(spec);
  if (!nodes && !spec["perDeviceNodeSelection"].Bool()) spec["nodeName"].Required();
  // A selector with no term matches no node.
  slice.nodes = nodes.value_or(DeviceNodes{.selector = NodeSelector()});
  if (slice.pool.empty())
    slice.pool = slice.nodes.name.empty() ? slice.meta.name : slice.nodes.name;
  return slice;
}

std::vector<ResourceSlice> DecodeNewNodeSlices(Field list) {
  std::set<std::string> names;
  return DecodeEach(
      list,
      [&](Field spec) {
        spec.RejectUnknown({"driver", "devices", "sharedCounters", "pool", "nodeName"});
        ResourceSlice slice = DecodeSliceSpec(spec, /*typed=*/true);
        for (Device& device : slice.devices) {
          device.nodes.reset();
          if (!names.insert(absl::StrCat(slice.driver, " ", slice.pool, " ", device.name)).second)
            spec["devices"].Invalid("has a second device named " + Quote(device.name));
        }
        return slice;
      },
      kMaxShortListItems);
}

DeviceClass DecodeDeviceClass(Field object) {
  const Field spec = object["spec"];
  object.RejectMisplaced({"selectors", "extendedResourceName"}, "spec");
  spec.RejectMisspelt({"selectors", "extendedResourceName", "config"});
  return {WithoutAnnotations(DecodeMeta(object)), DecodeExpressions(spec["selectors"]),
          spec["extendedResourceName"].String()};
}

ResourceClaim DecodeResourceClaim(Field object) {
  const Field status = object["status"];
  ResourceClaim claim = {
      .meta = WithoutAnnotations(DecodeNamespacedMeta(object)),
      .spec = DecodeClaimSpec(object["spec"]),
      .reservations = static_cast<int32_t>(status["reservedFor"].Items().size())};
  for (const Field owner : object["metadata"]["ownerReferences"].Items()) {
    if (owner["controller"].Bool()) claim.owner_uid = owner["uid"].String();
  }
  if (const Field allocation = status["allocation"])
    claim.allocation = {DecodeEach(allocation["devices"]["results"], DecodeResult),
                        DecodeNodeSelector(allocation["nodeSelector"])};
  return claim;
}

ResourceClaimTemplate DecodeResourceClaimTemplate(Field object) {
  object["spec"].RejectMisplaced({"devices"}, "spec.spec");
  object["spec"].RejectMisspelt({"metadata", "spec"});
  return {WithoutAnnotations(DecodeNamespacedMeta(object)),
          DecodeClaimSpec(object["spec"]["spec"])};
}

std::vector<PodResourceClaim> DecodePodResourceClaims(Field pod) {
  const Field status = pod["status"];
  std::vector<PodResourceClaim> claims = DecodeEach(
      pod["spec"]["resourceClaims"],
      [&](Field field) {
        if (!IsStored(pod))
          field.RejectMisspelt({"name", "resourceClaimName", "resourceClaimTemplateName"});
        const Field source = field["source"] ? field["source"] : field;  // Before Kubernetes 1.31.
        PodResourceClaim claim = {field["name"].String(), source["resourceClaimName"].String(),
                                  source["resourceClaimTemplateName"].String()};
        if (claim.claim_name.empty() == claim.template_name.empty())
          field.Invalid("must have either resourceClaimName or resourceClaimTemplateName");
        for (const Field made : status["resourceClaimStatuses"].Items(kMaxShortListItems)) {
          if (made["name"].Text() == claim.name)
            claim.generated = made["resourceClaimName"].String();
        }
        return claim;
      },
      kMaxShortListItems);
  if (const Field extended = status["extendedResourceClaimStatus"]["resourceClaimName"])
    claims.push_back({.generated = extended.String()});
  return claims;
}

}  // namespace plimsoll::kube
