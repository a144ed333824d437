#pragma once

#include "cloudprovider/simulated/simulated_group.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler::simulation {

// The group as a simulated cloud has it. `written` is its manifest, if it has one. What that says
// of new nodes holds whatever the old ones are like, so members give variants only where it is
// silent.
inline cloudprovider::SimulatedGroup ToSimulated(const NodeGroup& group,
                                                 const kube::NodeGroupManifest* written) {
  cloudprovider::SimulatedGroup simulated = {
      .group = {group.name, group.min_size, group.max_size},
      .node_template = group.node_template.value_or(kube::Node()),
      .price_per_hour = group.price_per_hour};
  if (written != nullptr && (written->node_template || !written->variants.empty())) {
    for (const kube::NodeGroupManifest::Variant& variant : written->variants) {
      simulated.variants.push_back(
          {kube::LayOver(simulated.node_template, variant.node), variant.price_per_hour});
    }
    return simulated;
  }
  for (const NodeVariant& variant : group.variants) {
    simulated.variants.push_back({variant.node, variant.price_per_hour, variant.unlikely});
  }
  return simulated;
}

}  // namespace plimsoll::autoscaler::simulation
