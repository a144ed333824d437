#pragma once

#include <algorithm>
#include <string_view>

#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

inline bool HasTaint(const kube::Node& node, std::string_view key) {
  return std::any_of(node.taints.begin(), node.taints.end(),
                     [&](const kube::Taint& taint) { return taint.key == key; });
}

}  // namespace plimsoll::autoscaler
