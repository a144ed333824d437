#pragma once

#include "autoscaler/scene/scene.h"

namespace plimsoll::autoscaler {

// Prices each group, each template and each member. The templates must have been added.
void SetPrices(Scene& scene);

// Whether a group's rank decides before its price does.
bool ChoosesByRankFirst(const ScaleUpOptions& options);

}  // namespace plimsoll::autoscaler
