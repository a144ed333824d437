// What real clouds and their plugins do that an autoscaler would rather they did not.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace plimsoll::cloudprovider {

// By default a cloud has none.
struct CloudHabits {
  // How reads lag, by up to `stale_for`.
  enum class Lag : uint8_t {
    kSteady,      // Always by that much.
    kCache,       // They come from a cache that is filled that often.
    kAfterWrite,  // A write shows at once, and then the older value is back.
    kInstances,   // The target is current, and only instances lag.
  };
  enum class Decrease : uint8_t { kWorks, kRefuses, kDoesNothing };

  absl::Duration stale_for;
  Lag lag = Lag::kSteady;
  // An increase makes its machines this far apart, and the target counts those made so far.
  absl::Duration launch_gap;
  bool error_after_effect = false;  // Of each IncreaseSize.
  Decrease decrease = Decrease::kWorks;

  // A deleted machine stays listed for this long, with no state and outside the target.
  absl::Duration termination_delay;
  bool nodes_linger = false;  // Its kubelet runs until then, too.

  // What a silent stock-out leaves unfilled drops out of the target after this long,
  absl::Duration target_falls_back_after = absl::InfiniteDuration();
  bool delivers_late = false;  // or else is made when the stock-out ends.

  // As on AWS: no instance has a state, and placeholders fill the list up to the target.
  bool placeholders = false;
  bool bare_ids = false;      // An instance's ID is a bare prefix until it is due to boot.
  bool repeated_ids = false;  // A new instance is listed twice.
  bool azure_ids = false;     // IDs are long, and listed in another case than their Nodes have.
};

struct GroupHabits {
  bool unreadable = false;  // Its instances cannot be listed.
  bool min_over_max = false;
  bool options_without_times = false;
  absl::Duration trickle;  // Its target rises at once, and its machines come this far apart.

  // How its template misleads.
  bool nominal_template = false;    // All of the capacity is said to be allocatable.
  bool half_size_template = false;  // It names half of the cpu that machines have.
  bool random_zone = false;         // Each call names the zone of any variant.
  std::vector<std::string> omitted_labels;
};

}  // namespace plimsoll::cloudprovider
