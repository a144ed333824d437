#pragma once

#include "tests/simulation/world.h"

namespace plimsoll::testing {

// Prints the world to standard error, and makes the hooks print what happens in it too: each change
// of the cloud's truth, each effect of the autoscaler and each event.
void Trace(const World& world, Simulation::Hooks& hooks);

}  // namespace plimsoll::testing
