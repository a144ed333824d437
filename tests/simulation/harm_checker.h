#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/simulation/world.h"

namespace plimsoll::testing {

// No harm: no eviction breaks a PodDisruptionBudget or leaves a pod pending, and no machine is
// deleted under its pods or its volumes.
class HarmChecker {
 public:
  explicit HarmChecker(const World& world);

  Problems AfterEffect(const Simulation& simulation, const Effect& effect);
  Problems AfterChange(const Simulation& simulation);
  void NoteEvent(const Simulation& simulation, const autoscaler::Event& event);

 private:
  struct Evicted {
    int64_t bound = 0;  // Before the first eviction.
    int64_t pending = 0;
    std::set<std::string> from;
    absl::Duration since;  // When the autoscaler last had no chance to put it right.
  };

  void NoteEviction(const Simulation& simulation, const kube::Pod& pod);

  const bool may_drain_first_;
  const int32_t expendable_below_;
  const absl::Duration timeout_;
  std::map<std::string, Evicted> evicted_;  // By app.
  std::set<std::string> deleted_;           // The nodes whose machines the autoscaler has deleted.
  std::set<std::string> drained_first_;
  absl::Duration disturbed_ = -absl::InfiniteDuration();  // When the world last changed by itself.
  int64_t nodes_lost_ = 0;
  int64_t pods_preempted_ = 0;
};

}  // namespace plimsoll::testing
