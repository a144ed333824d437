#pragma once

#include <cstdint>

namespace plimsoll::autoscaler {

// kube-scheduler's filter plugins, in the order in which it runs them.
enum class Filter : uint8_t {
  kPasses,
  kNodeUnschedulable,
  kTaintToleration,
  kNodeAffinity,
  kNodePorts,
  kNodeResourcesFit,
  kVolumeRestrictions,
  kNodeVolumeLimits,
  kVolumeBinding,
  kVolumeZone,
  kPodTopologySpread,
  kInterPodAffinity,
  kDynamicResources,
  kNodeDeclaredFeatures,
  kUnsupported,  // The pod has a constraint that is not modelled, so no node is known to fit.
};

}  // namespace plimsoll::autoscaler
