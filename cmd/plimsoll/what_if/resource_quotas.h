#pragma once

#include "kube/manifest/loader.h"

namespace plimsoll::cli {

// Removes the pods, of those that are yet to be created, that a ResourceQuota would refuse. Names
// as uncounted each ResourceQuota that refuses some, or that has limits which cannot be checked.
void ApplyResourceQuotas(kube::Manifests& manifests);

}  // namespace plimsoll::cli
