#pragma once

#include "plimsoll/kube/pod.h"

namespace plimsoll::kube {

// On a pod of a live cluster whose controller is of a kind that is read with it, so that an owner
// that is absent is gone. The decoder drops such annotations, so no input can set it.
inline constexpr char kListedOwnerMark[] = "plimsoll/listed";

inline bool OwnerShouldBeListed(const Pod& pod) {
  return pod.meta.annotations.contains(kListedOwnerMark);
}

}  // namespace plimsoll::kube
