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

struct Learnt {
  struct Group {
    GroupHistory history;
    int32_t unregistered = 0;  // What it is charged beyond its Nodes, should it be unreadable.
    std::optional<BackoffPause> backoff;
    bool has_members = false;

    bool operator==(const Group&) const = default;
  };

  std::map<std::string, Group> groups;
  // Hashes of the Nodes that an instance has stood for, in order.
  std::vector<int64_t> listed_nodes;

  bool operator==(const Learnt&) const = default;
};

}  // namespace plimsoll::autoscaler
