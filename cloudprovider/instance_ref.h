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

}  // namespace plimsoll::cloudprovider
