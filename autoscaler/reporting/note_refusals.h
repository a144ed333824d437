// Wrappers that pass each call on, and show its answer to a MissingRules. The arguments must
// outlive the result.
#pragma once

#include <memory>
#include <vector>

#include "autoscaler/reporting/missing_rules.h"
#include "kube/client/client.h"
#include "kube/client/watch.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler {

// No rule is missed for listing those of `collections` that are optional.
std::unique_ptr<kube::Client> NoteRefusals(kube::Client& client,
                                           const std::vector<kube::Collection>& collections,
                                           MissingRules& rules);

// For a provider that calls an API server itself, and quotes its refusals.
std::unique_ptr<cloudprovider::CloudProvider> NoteRefusals(cloudprovider::CloudProvider& provider,
                                                           MissingRules& rules);

}  // namespace plimsoll::autoscaler
