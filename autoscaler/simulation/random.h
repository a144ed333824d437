#pragma once

#include <cstdint>
#include <random>

#include "absl/time/time.h"
#include "autoscaler/simulation/simulate.h"
#include "base/clock.h"
#include "kube/scenario.h"

namespace plimsoll::autoscaler::simulation {

// Every random choice in a simulation, drawn from one seed. The std distributions are not used,
// since they differ between standard libraries.
class Random {
 public:
  Random(const kube::Scenario::Faults& chances, uint64_t seed, const Clock& clock)
      : chances_(chances),
        engine_(seed),
        clock_(clock),
        calm_from_(clock.Now() + chances.until.value_or(absl::InfiniteDuration())) {}

  uint64_t Below(uint64_t bound) { return engine_() % bound; }

  bool FailsCall() { return Strikes(chances_.failed_call, struck_.failed_call); }
  bool LosesAnswer() { return Strikes(chances_.lost_answer, struck_.lost_answer); }
  bool DelaysEffect() { return Strikes(chances_.late_effect, struck_.late_effect); }
  bool FailsBoot() { return Strikes(chances_.failed_boot, struck_.failed_boot); }
  bool Restarts() { return Strikes(chances_.restart, struck_.restart); }
  bool ErrsAfterEffect() {
    return Strikes(chances_.error_after_effect, struck_.error_after_effect);
  }
  bool GivesOddVariant() { return Strikes(chances_.odd_variant, struck_.odd_variant); }

  // For a fault that is not counted.
  bool Strikes(double chance) {
    if (chance == 0 || clock_.Now() >= calm_from_) return false;
    if (static_cast<double>(engine_() >> 11) * 0x1p-53 >= chance) return false;
    has_struck_ = true;
    return true;
  }

  const SimulationResult::Faults& struck() const { return struck_; }
  bool HasStruck() const { return has_struck_; }

 private:
  bool Strikes(double chance, int64_t& count) {
    const bool strikes = Strikes(chance);
    if (strikes) ++count;
    return strikes;
  }

  kube::Scenario::Faults chances_;
  std::mt19937_64 engine_;
  const Clock& clock_;
  absl::Time calm_from_;
  SimulationResult::Faults struck_;
  bool has_struck_ = false;
};

}  // namespace plimsoll::autoscaler::simulation
