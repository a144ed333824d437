// Judges a simulation by the cloud's machines and the cluster's pods, with none of the loop's
// books.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "tests/simulation/harm_checker.h"
#include "tests/simulation/limits_checker.h"
#include "tests/simulation/policy_checker.h"
#include "tests/simulation/progress_checker.h"
#include "tests/simulation/quiet_checker.h"
#include "tests/simulation/world.h"

namespace plimsoll::testing {

// A world that is held to the checkers: Limits, Progress, No harm, Quiet and Policies. Soft limits
// hold too, unless nodes are being replaced or are not as their templates say. With PLIMSOLL_TRACE
// set, it prints all that happens.
class CheckedWorld {
 public:
  explicit CheckedWorld(const World& world, Simulation::Hooks hooks = {});
  CheckedWorld(const CheckedWorld&) = delete;
  CheckedWorld& operator=(const CheckedWorld&) = delete;

  // Returns the problems so far.
  const Problems& RunUntil(absl::Duration elapsed);
  // Runs through the faults, and on until it has come to rest with no loose end or time is up.
  Problems RunToRest();
  Problems LooseEnds() const { return progress_.LooseEnds(*simulation_, limits_.foresight()); }

  Simulation& simulation() { return *simulation_; }
  int Size(const std::string& group = "") const { return Machines(*simulation_, group); }
  int Pending() const { return testing::Pending(*simulation_); }
  int peak() const { return peak_; }  // The most machines that there ever were.

 private:
  void AfterEffect(const Simulation& simulation, const Effect& effect);
  void Add(const Simulation& simulation, const Problems& found);

  LimitsChecker limits_;
  ProgressChecker progress_;
  HarmChecker harm_;
  QuietChecker quiet_;
  PolicyChecker policies_;
  Problems problems_;
  int peak_ = 0;

  std::unique_ptr<Simulation> simulation_;
};

}  // namespace plimsoll::testing
