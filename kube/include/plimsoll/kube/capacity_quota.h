#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/quantity.h"
#include "plimsoll/kube/scale_reason.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

// The limited name for what the nodes cost an hour, exact to a millionth.
inline constexpr char kPricePerHour[] = "pricePerHour";

// Followed by a DeviceClass's name, the limited name for the devices of that class.
inline constexpr std::string_view kDraDevices = "draDevices/";

// Limits on the summed capacity of the nodes that a selector matches. A limited name is "nodes",
// any resource name, a GPU type, kPricePerHour, or one that starts with kDraDevices.
struct CapacityQuota {
  struct Status {
    ResourceList used;      // Registered nodes. Has every limited name.
    ResourceList upcoming;  // Asked for and not registered. Empty when there is none.
    std::vector<Condition> conditions;

    bool operator==(const Status&) const = default;
  };

  ObjectMeta meta;
  std::string api_version = "autoscaling.x-k8s.io/v1beta1";
  Selector selector;
  // In these two, a name that is absent has no limit, and a limit of zero allows nothing.
  ResourceList soft;  // limits.resources and limits.soft.resources together.
  ResourceList hard;
  // Why the object is invalid, if it is. The fields above then fail closed: they hold the lowest
  // limits and the selector terms that could be read.
  std::string problem;
  Status status;
  // The launches that scopeSelector leaves unchecked. Their nodes count all the same.
  ScaleReasons exempt;
};

}  // namespace plimsoll::kube
