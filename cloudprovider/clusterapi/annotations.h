// What a group's annotations say of its nodes and its options.
#pragma once

#include "absl/status/statusor.h"
#include "cloudprovider/clusterapi/clusterapi.h"
#include "cloudprovider/clusterapi/objects.h"

namespace plimsoll::clusterapi {

// A new node of the group. Annotations outrank the infrastructure's template, whose absence is a
// failure only if they leave the size unsaid.
absl::StatusOr<kube::Node> NodeTemplateOf(
    const Scalable& group, const absl::StatusOr<InfrastructureTemplate>& infrastructure,
    const Options& options);

// One that is malformed is left at its default.
cloudprovider::GroupOptions GroupOptionsOf(const Scalable& group, const Options& options,
                                           cloudprovider::GroupOptions defaults);

}  // namespace plimsoll::clusterapi
