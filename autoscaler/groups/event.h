#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "plimsoll/kube/scale_reason.h"

namespace plimsoll::autoscaler {

struct Event {
  // "Pod" or "Node". Empty for an event of the autoscaler as a whole, which is one decision.
  std::string kind;
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string reason;
  std::string message;
  bool warning = false;
  // For a decision about one group: which, and how many of its nodes.
  std::string group;
  int32_t nodes = 0;
  bool always_logged = false;                     // Even though it is on a pod or a node.
  std::optional<kube::ScaleReason> scale_reason;  // For a launch, or the start of a disruption.
};

using EventRecorder = std::function<void(Event)>;

}  // namespace plimsoll::autoscaler
