#pragma once

#include <string>

#include "kube/document/field.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::kube {

// A quota with what its last-applied annotation shows and its spec lacks, as when the CRD has
// pruned fields that it does not know.
struct LastApplied {
  // With the annotation's limits and scope. Its `problem` may be a fault in them.
  CapacityQuota quota;
  bool adds_limits = false;  // On resources.
  bool adds_price_or_scope = false;
  bool adds_devices = false;
  std::string unknown_field;  // "PATH: message", for one that no CRD of ours would have stored.
};

inline constexpr char kEnforcedAsLastApplied[] =
    "its last-applied annotation has limits or a scope that its spec lacks, and they are "
    "enforced. To store them, apply deploy/crd.yaml and then the quota";

// `stored` was decoded from `object`. Reports no failure to the document.
LastApplied ReadLastApplied(Field object, CapacityQuota stored);

}  // namespace plimsoll::kube
