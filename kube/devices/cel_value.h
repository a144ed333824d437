#pragma once

// CEL's values, and the functions over them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "kube/devices/semver.h"
#include "plimsoll/kube/device.h"

namespace re2 {
class RE2;
}

namespace plimsoll::kube::cel {

struct Value;
using Items = std::shared_ptr<const std::vector<Value>>;

// An error is a value, since && and || may yet absorb it.
struct Error {
  std::string message;
};

struct List {
  Items items;
};

struct Optional {
  std::shared_ptr<const Value> value;  // Null for none.
};

// `device`, its `attributes` or `capacity`, or one domain of those.
struct Map {
  enum class Of : uint8_t { kDevice, kAttributes, kCapacity };

  const Device* device;
  std::string_view driver;
  Of of = Of::kDevice;
  std::optional<std::string> domain;
};

struct Value {
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&held);
  }

  std::variant<std::monostate, Error, bool, int64_t, double, std::string, Quantity, Semver, List,
               Optional, Map>
      held;
};

using Arguments = absl::Span<const Value>;  // With any receiver first. None is an Error.
using Function = Value (*)(Arguments);

// Null if the subset has none of this name for so many arguments. An operator goes by its sign, and
// a method has a dot before its name.
Function FindFunction(std::string_view name, size_t arguments);

Value NoOverload();
Value ListOf(std::vector<Value> items);

// Null if the pattern is not valid, or is too large.
std::shared_ptr<const re2::RE2> CompilePattern(const std::string& pattern);
bool Search(const re2::RE2& pattern, const std::string& text);
int64_t CostOfSearch(const re2::RE2& pattern, const std::string& text);

// What it costs to go through the value once. Counting stops soon after `most`.
int64_t SizeOf(const Value& value, int64_t most);

// Nothing if it has no such key. An unknown domain is there as an empty map, unless `strictly`.
std::optional<Value> Find(const Map& map, const std::string& key, bool strictly);
std::vector<Value> KeysOf(const Map& map);

}  // namespace plimsoll::kube::cel
