#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/simulation/world.h"

namespace plimsoll::testing {

// Quiet: under steady load, launches and evictions stop, and nothing is done and undone twice.
class QuietChecker {
 public:
  // Launches in the `failing` groups are tries, which never end.
  explicit QuietChecker(std::set<std::string> failing) : failing_(std::move(failing)) {}

  Problems AfterEffect(const Simulation& simulation, const Effect& effect);
  void AfterChange(const Simulation& simulation);
  void NoteEvent(const autoscaler::Event& event);
  // The earliest time at which the world can be said to have come to rest.
  absl::Duration RestsAt() const { return rests_at_; }

 private:
  Problems NoteUndone(const Simulation& simulation, const std::string& what);

  const std::set<std::string> failing_;
  std::set<std::string> drained_;  // Nodes that have lost a pod to an eviction, and are tainted.
  std::set<std::string> used_;     // Nodes that have had a pod of an app.
  std::set<std::string> provisioned_;  // Groups that grew for a request, whose pods never come.
  std::map<std::string, int> undone_;
  absl::Duration rests_at_ = kCalmFrom + absl::Minutes(25);
};

}  // namespace plimsoll::testing
