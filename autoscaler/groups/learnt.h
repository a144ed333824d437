// What the registry has learnt, and the provider cannot tell it again after a restart.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/groups/backoff.h"
#include "autoscaler/groups/group_history.h"

namespace plimsoll::autoscaler {

struct LearntGroup {
  GroupHistory history;
  int32_t size = 0;  // What it is charged, should it be unreadable.
  std::optional<BackoffPause> backoff;
  std::optional<absl::Time> last_listed;  // If the provider no longer lists it.
  std::vector<int64_t> machines;          // From FormerMembers.

  bool operator==(const LearntGroup&) const = default;
};

using Learnt = std::map<std::string, LearntGroup>;  // By group.

}  // namespace plimsoll::autoscaler
