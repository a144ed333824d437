// Writes and reads the structs that the ledger stores. Each has a Fields(value, visit) that lists
// its fields once, and each enum a NamesOf(value). Read throws on JSON that is not as written.
#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "kube/well_known.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/scale_reason.h"

namespace plimsoll::autoscaler::stored {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

// No count is larger, and a damaged number must not be taken for one.
inline constexpr int64_t kLargestCount = 1'000'000;
// Leaves a serial room to rise.
inline constexpr int64_t kLargestSerial = int64_t{1} << 62;

inline Names NamesOf(kube::Taint::Effect) {
  return {std::begin(kube::kTaintEffects), std::end(kube::kTaintEffects)};
}

inline Names NamesOf(kube::ScaleReason) {
  return {std::begin(kube::kScaleReasonNames), std::end(kube::kScaleReasonNames)};
}

template <typename Visit>
void Fields(kube::Taint& taint, Visit visit) {
  visit("key", taint.key);
  visit("value", taint.value);
  visit("effect", taint.effect);
}

template <typename T>
concept Map = requires {
  typename T::mapped_type;
};
template <typename T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;
template <typename T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <typename T>
Json Write(T& value) {
  if constexpr (Scalar<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return NamesOf(value)[static_cast<size_t>(value)];
  } else if constexpr (std::is_same_v<T, absl::Time>) {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", value, absl::UTCTimeZone());
  } else if constexpr (std::is_same_v<T, kube::Quantity>) {
    return value.ToString();
  } else if constexpr (Optional<T>) {
    return value ? Write(*value) : Json();
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (auto& item : value) list.push_back(Write(item));
    return list;
  } else {
    Json object = Json::object();
    const auto write = [&](const std::string& name, auto& field) { object[name] = Write(field); };
    if constexpr (Map<T>) {
      for (auto& [name, item] : value) write(name, item);
    } else {
      Fields(value, write);
    }
    return object;
  }
}

inline void Require(bool holds, const Json& json, const char* what) {
  if (!holds)
    throw std::invalid_argument(
        absl::StrCat(json.is_primitive() ? json.dump() : json.type_name(), " is not ", what));
}

template <typename T>
void Read(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
    constexpr double kLargest = std::is_same_v<T, int32_t> ? kLargestCount : kLargestSerial;
    Require(json.is_number_integer() && std::abs(json.get<double>()) <= kLargest, json, "a count");
    value = json.get<T>();
  } else if constexpr (Scalar<T>) {
    value = json.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = NamesOf(value);
    const auto name = std::find(names.begin(), names.end(), json.get<std::string>());
    Require(name != names.end(), json, "a known value");
    value = static_cast<T>(name - names.begin());
  } else if constexpr (std::is_same_v<T, absl::Time>) {
    // Abseil also reads "infinite-future", at which a request would never expire.
    Require(absl::ParseTime(absl::RFC3339_full, json.get<std::string>(), &value, nullptr) &&
                value > absl::InfinitePast() && value < absl::InfiniteFuture(),
            json, "a time");
  } else if constexpr (std::is_same_v<T, kube::Quantity>) {
    const std::optional<kube::Quantity> quantity = kube::Quantity::Parse(json.get<std::string>());
    Require(quantity && !quantity->IsNegative(), json, "a quantity of 0 or more");
    value = *quantity;
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) Read(json, value.emplace());
  } else if constexpr (List<T>) {
    Require(json.is_array(), json, "a list");
    for (const Json& item : json) Read(item, value.emplace_back());
  } else if constexpr (Map<T>) {
    Require(json.is_object(), json, "a map");
    for (const auto& item : json.items()) Read(item.value(), value[item.key()]);
  } else {
    Fields(value, [&](const char* name, auto& field) {
      if (Optional<std::remove_reference_t<decltype(field)>> && json.is_object() &&
          !json.contains(name))
        return;
      Read(json.at(name), field);
    });
  }
}

inline std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace plimsoll::autoscaler::stored
