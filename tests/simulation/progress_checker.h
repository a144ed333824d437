#pragma once

#include <set>
#include <string>

#include "tests/simulation/foresight.h"
#include "tests/simulation/limits_checker.h"

namespace plimsoll::testing {

// Once faults have ended, every pod that could run does, every roll has ended or said why not, and
// nothing is left half done.
//
// A pod could run if it fits a ready node, or every variant of a group that works and has room for
// its worst variant under each limit. A gang's pods must all do so, and a buffer has room for one.
class ProgressChecker {
 public:
  explicit ProgressChecker(const World& world);

  void NoteEvent(const Simulation& simulation, const autoscaler::Event& event);
  Problems LooseEnds(const Simulation& simulation, const Foresight& foresight) const;

  // Groups that are out of stock for good. They are tried again and again, so nothing comes to
  // rest.
  const std::set<std::string>& failing() const { return failing_; }

 private:
  bool Works(const cloudprovider::SimulatedGroup& group) const;
  void FindUnfinished(const Simulation& simulation, Problems& problems) const;
  void FindRunnablePods(const Simulation& simulation, const Foresight& foresight,
                        Problems& problems) const;
  void FindEmptyBuffers(const Simulation& simulation, const Foresight& foresight,
                        Problems& problems) const;
  // One that has room for a new node for each of the pods.
  std::optional<std::string> GroupFor(const std::vector<const kube::Pod*>& pods,
                                      kube::ScaleReason reason, const Simulation& simulation,
                                      const Foresight& foresight) const;
  void FindSilentRolls(const Simulation& simulation, Problems& problems) const;

  const Charges charges_;
  std::optional<kube::Selector> roll_;
  std::set<std::string> failing_;
  // The loop names each cause once, not each node, and again after each further replacement.
  bool said_roll_is_blocked_ = false;
  absl::Duration thawed_ = -absl::InfiniteDuration();
  // The words of the events that stop a group's roll, and of all warnings.
  std::set<std::string> stopped_;
  std::set<std::string> warned_of_;
};

}  // namespace plimsoll::testing
