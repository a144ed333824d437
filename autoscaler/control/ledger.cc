#include "autoscaler/control/ledger.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "kube/text.h"

namespace plimsoll::autoscaler {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

// No request is for more, and a damaged number must not be taken for one.
constexpr int64_t kLargestCount = 1'000'000;
// Leaves a serial room to rise.
constexpr int64_t kLargestSerial = int64_t{1} << 62;

Names NamesOf(Ledger::Request::Call) { return {"Increase", "Delete", "Decrease"}; }
Names NamesOf(Ledger::Request::Answer) { return {"None", "OK", "Error"}; }
Names NamesOf(Ledger::Removal::Phase) {
  return {"Tainting", "Evicting", "Deleting", "Deleted", "Undoing"};
}
Names NamesOf(Ledger::Swap::Phase) { return {"Launching", "Booting", "Draining", "Failed"}; }
Names NamesOf(Replacement::Order) { return {"LaunchFirst", "TerminateFirst"}; }

// Each record's fields are listed once, for both writing and reading.
template <typename Visit>
void Fields(Ledger::Request& r, Visit visit) {
  visit("group", r.group);
  visit("call", r.call);
  visit("priorTarget", r.prior_target);
  visit("delta", r.delta);
  visit("sent", r.sent);
  visit("expires", r.expires);
  visit("answer", r.answer);
  visit("labels", r.labels);
  visit("capacity", r.capacity);
  visit("instances", r.instances);
}

template <typename Visit>
void Fields(Ledger::Removal& r, Visit visit) {
  visit("node", r.node);
  visit("group", r.group);
  visit("phase", r.phase);
  visit("since", r.since);
  visit("cordoned", r.cordoned);
  visit("drains", r.drains);
  visit("forced", r.forced);
  visit("replacement", r.replacement);
}

template <typename Visit>
void Fields(Ledger::Swap::Addition& a, Visit visit) {
  visit("group", a.group);
  visit("delta", a.delta);
  visit("requested", a.requested);
  visit("nodes", a.nodes);
}

template <typename Visit>
void Fields(Ledger::Swap& s, Visit visit) {
  visit("id", s.id);
  visit("order", s.order);
  visit("roll", s.roll);
  visit("phase", s.phase);
  visit("since", s.since);
  visit("remove", s.remove);
  visit("add", s.add);
}

template <typename Visit>
void Fields(Ledger& l, Visit visit) {
  visit("serial", l.serial);
  visit("requests", l.requests);
  visit("removals", l.removals);
  visit("replacements", l.replacements);
  visit("stoppedRolls", l.stopped_rolls);
}

template <typename T>
concept Map = requires {
  typename T::mapped_type;
};
template <typename T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;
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

void Require(bool holds, const Json& json, const char* what) {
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
  } else if constexpr (List<T>) {
    Require(json.is_array(), json, "a list");
    for (const Json& item : json) Read(item, value.emplace_back());
  } else if constexpr (Map<T>) {
    Require(json.is_object(), json, "a map");
    for (const auto& item : json.items()) Read(item.value(), value[item.key()]);
  } else {
    Fields(value, [&](const char* name, auto& field) { Read(json.at(name), field); });
  }
}

bool HasSoundCounts(const Ledger& ledger) {
  for (const Ledger::Request& request : ledger.requests) {
    if ((request.delta > 0) != (request.call == Ledger::Request::Call::kIncrease)) return false;
  }
  for (const Ledger::Swap& swap : ledger.replacements) {
    for (const Ledger::Swap::Addition& add : swap.add) {
      if (add.delta <= 0) return false;
    }
  }
  return true;
}

}  // namespace

const Ledger::Request* Ledger::RequestOf(const std::string& group) const {
  const auto request = std::find_if(requests.begin(), requests.end(),
                                    [&](const Request& r) { return r.group == group; });
  return request == requests.end() ? nullptr : &*request;
}

Ledger::Removal* Ledger::RemovalOf(const std::string& node) {
  const auto removal = std::find_if(removals.begin(), removals.end(),
                                    [&](const Removal& r) { return r.node == node; });
  return removal == removals.end() ? nullptr : &*removal;
}

std::string FormatLedger(const Ledger& ledger) {
  Ledger copy = ledger;
  Json json = Write(copy);
  json["version"] = Ledger::kVersion;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

absl::StatusOr<Ledger> ParseLedger(const std::string& text) {
  Ledger ledger;
  if (text.empty()) return ledger;
  try {
    const Json json = Json::parse(text);
    const Json& version = json.at("version");
    Require(version.is_number_integer() && version > 0, version, "a version");
    if (version > Ledger::kVersion) {
      return absl::FailedPreconditionError(
          absl::StrCat("the ledger has version ", version.dump(),
                       ", from a newer Plimsoll; this one reads version ", Ledger::kVersion));
    }
    Read(json, ledger);
  } catch (const std::exception& error) {
    return absl::FailedPreconditionError("the ledger is unreadable: " + Printable(error.what()));
  }
  if (!HasSoundCounts(ledger))
    return absl::FailedPreconditionError("the ledger is unreadable: a delta has the wrong sign");
  return ledger;
}

}  // namespace plimsoll::autoscaler
