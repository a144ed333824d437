// Values as the API server takes them.
#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/time/time.h"
#include "kube/well_known.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::kube {

// Bytes that are not UTF-8 become U+FFFD, where a plain `dump` would throw.
inline std::string Dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// In whole seconds.
inline std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

inline nlohmann::json EncodeCondition(const Condition& condition) {
  nlohmann::json json = {{"type", condition.type},
                         {"status", condition.status},
                         {"reason", condition.reason},
                         {"message", condition.message}};
  if (condition.last_transition) {
    json["lastTransitionTime"] =
        absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", *condition.last_transition, absl::UTCTimeZone());
  }
  if (condition.observed_generation != 0)
    json["observedGeneration"] = condition.observed_generation;
  return json;
}

inline nlohmann::json EncodeTaint(const Taint& taint) {
  return {{"key", taint.key},
          {"value", taint.value},
          {"effect", kTaintEffects[static_cast<size_t>(taint.effect)]}};
}

}  // namespace plimsoll::kube
