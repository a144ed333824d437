// Judges a simulation by the cloud's machines and the cluster's pods, with none of the loop's
// books.
#pragma once

#include <string>
#include <vector>

#include "tests/simulation/world.h"

namespace plimsoll::testing {

using Problems = std::vector<std::string>;

// Starts the world with a check after every effect: no growth passes a hard limit or maxSize, nor a
// soft limit unless nodes are being replaced; no eviction breaks a budget; and no machine is
// deleted under its pods. `problems` must outlive the simulation.
std::unique_ptr<Simulation> StartChecked(const World& world, Problems& problems,
                                         Simulation::Hooks hooks = {});

// Pods that could run and do not, and whatever has been begun and not finished.
Problems LooseEnds(const Simulation& simulation);

// Runs a random world through its faults, and on until it has come to rest with no loose end.
Problems CheckSeed(uint64_t seed, Simulation::Hooks hooks = {});

}  // namespace plimsoll::testing
