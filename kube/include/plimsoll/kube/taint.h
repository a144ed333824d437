#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace plimsoll::kube {

struct Taint {
  enum class Effect : uint8_t { kNoSchedule, kPreferNoSchedule, kNoExecute };

  std::string key;
  std::string value;
  Effect effect = Effect::kNoSchedule;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  // kLt and kGt match no taint, as in a cluster that has not turned them on.
  enum class Operator : uint8_t { kEqual, kExists, kLt, kGt };

  std::string key;  // Empty matches any.
  Operator op = Operator::kEqual;
  std::string value;
  std::optional<Taint::Effect> effect;  // Absent matches any.

  bool operator==(const Toleration&) const = default;
};

}  // namespace plimsoll::kube
