#include "kube/devices/cel_value.h"

#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "re2/re2.h"

namespace plimsoll::kube::cel {
namespace {

constexpr int64_t kBytesPerUnit = 16;

Value ValueOf(const DeviceCapacity& capacity) { return {capacity.value}; }

Value ValueOf(const DeviceAttribute& attribute) {
  using enum DeviceAttribute::Type;
  if (attribute.type == kString) return {attribute.value};
  if (attribute.type == kBool) return {attribute.value == "true"};
  if (int64_t number = 0; attribute.type == kInt && absl::SimpleAtoi(attribute.value, &number))
    return {number};
  if (std::optional<Semver> version = Semver::Parse(attribute.value)) return {*std::move(version)};
  return {Error{"attribute " + attribute.id + " is malformed"}};
}

// Calls visit(key, entry) for each attribute or capacity that the map holds, until it returns true.
template <typename Visit>
void VisitEntries(const Map& map, Visit visit) {
  const auto visit_all = [&](const auto& entries) {
    for (const auto& entry : entries) {
      const std::string_view domain = entry.domain.empty() ? map.driver : entry.domain;
      if (map.domain ? domain == *map.domain && visit(entry.id, entry) : visit(domain, entry))
        return;
    }
  };
  map.of == Map::Of::kAttributes ? visit_all(map.device->attributes)
                                 : visit_all(map.device->capacity);
}

}  // namespace

Value NoOverload() { return {Error{"no such overload"}}; }

Value ListOf(std::vector<Value> items) {
  return {List{std::make_shared<const std::vector<Value>>(std::move(items))}};
}

std::shared_ptr<const RE2> CompilePattern(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(1 << 20);
  auto compiled = std::make_shared<const RE2>(pattern, options);
  return compiled->ok() ? compiled : nullptr;
}

bool Search(const RE2& pattern, const std::string& text) {
  return RE2::PartialMatch(text, pattern);
}

int64_t CostOfSearch(const RE2& pattern, const std::string& text) {
  return (1 + pattern.ProgramSize() / kBytesPerUnit) * (1 + std::ssize(text) / kBytesPerUnit);
}

int64_t SizeOf(const Value& value, int64_t most) {
  if (const auto* text = value.As<std::string>()) return 1 + std::ssize(*text) / kBytesPerUnit;
  if (const auto* version = value.As<Semver>()) return 1 + std::ssize(version->pre_release);
  if (const auto* optional = value.As<Optional>())
    return 1 + (optional->value ? SizeOf(*optional->value, most) : 0);
  int64_t size = 1;
  if (const auto* list = value.As<List>()) {
    for (const Value& item : *list->items) {
      if (size > most) break;
      size += SizeOf(item, most - size);
    }
  }
  return size;
}

std::optional<Value> Find(const Map& map, const std::string& key, bool strictly) {
  if (map.of == Map::Of::kDevice) {
    if (key == "driver") return Value{std::string(map.driver)};
    if (key == "attributes") return Value{Map{map.device, map.driver, Map::Of::kAttributes}};
    if (key == "capacity") return Value{Map{map.device, map.driver, Map::Of::kCapacity}};
    if (key == "allowMultipleAllocations") return Value{map.device->allows_multiple_allocations};
    return std::nullopt;
  }
  if (!map.domain && !strictly) return Value{Map{map.device, map.driver, map.of, key}};
  std::optional<Value> found;
  VisitEntries(map, [&](std::string_view name, const auto& entry) {
    if (name == key) found = map.domain ? ValueOf(entry) : Find(map, key, /*strictly=*/false);
    return name == key;
  });
  return found;
}

std::vector<Value> KeysOf(const Map& map) {
  std::set<std::string> names;
  VisitEntries(map, [&](std::string_view name, const auto& /*entry*/) {
    names.emplace(name);
    return false;
  });
  std::vector<Value> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) keys.push_back({name});
  return keys;
}

}  // namespace plimsoll::kube::cel
