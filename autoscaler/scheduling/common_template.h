#pragma once

#include <vector>

#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// Adds a template for a node that may turn out to be any of several. A pod passes its filters only
// if it passes those of each of `kinds`, and it has the least room of any of `sizes`, which include
// them. Its topology domains are those that `kinds` share. Call it before any Draft is made.
TemplateId AddCommonTemplate(const std::vector<TemplateId>& kinds,
                             const std::vector<TemplateId>& sizes, Snapshot& snapshot);

}  // namespace plimsoll::autoscaler
