#pragma once

// The devices that each node and template can reach.

#include <string_view>
#include <vector>

#include "autoscaler/scheduling/device_matchers.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// Sets each row's layout, and the model's layouts, sources and all that is cluster-wide.
// `attributes` are those that constraints name.
void AddLayouts(const kube::Objects& objects, const Interner<std::string_view>& attributes,
                DeviceMatchers& matchers, Snapshot& snapshot);

// Adds a layout with only what every one of `sizes` has of its own, and what all `kinds` can reach.
LayoutId AddCommonLayout(const std::vector<TemplateId>& kinds, const std::vector<TemplateId>& sizes,
                         Snapshot& snapshot);

}  // namespace plimsoll::autoscaler
