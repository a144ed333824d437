#pragma once

#include <vector>

#include "autoscaler/scene/scene.h"

namespace plimsoll::autoscaler {

// Gives each group its own price or, if any group with a template lacks one, a price from its
// capacity. Real and estimated prices are never compared with each other.
void SetPrices(std::vector<Scene::Group>& groups);

// Whether a group's rank decides before its price does.
bool ChoosesByRankFirst(const ScaleUpOptions& options);

}  // namespace plimsoll::autoscaler
