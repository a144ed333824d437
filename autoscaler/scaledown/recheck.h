#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaledown/mover.h"
#include "autoscaler/scene/scene.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// Checks leaving nodes once more, just before their pods are evicted: the drain rules and, if they
// `need_places`, a replay after that of the `draining` nodes. Budgets are left to the API server.
std::optional<Kept> Recheck(const Scene& scene, const std::vector<NodeId>& nodes, bool need_places,
                            const std::vector<NodeId>& draining, Lineup lineup);

}  // namespace plimsoll::autoscaler
