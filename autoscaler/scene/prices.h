#pragma once

#include <vector>

#include "autoscaler/scene/scene.h"

namespace plimsoll::autoscaler {

// Gives each group its own price or, if any group that can grow lacks one, a price from its
// capacity. Real and estimated prices are never compared with each other.
void SetPrices(std::vector<Scene::Group>& groups);

}  // namespace plimsoll::autoscaler
