#pragma once

#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cloudprovider {

// How an autoscaler speaks of an instance that has no Node.
inline NodeRef RefToInstance(const Instance& instance) {
  return {.provider_id = instance.id,
          .name = instance.id,
          .annotations = {{"k8s.io/cluster-autoscaler/fake-node-reason",
                           instance.error ? "create-error" : "unregistered"}}};
}

// check-provider deletes the instances that it made, and does not know whether they have Nodes.
inline constexpr char kMadeByCheckAnnotation[] = "plimsoll/made-by-check";

inline bool IsTakenForUnregistered(const NodeRef& node) {
  return node.name == node.provider_id && !node.annotations.contains(kMadeByCheckAnnotation);
}

}  // namespace plimsoll::cloudprovider
