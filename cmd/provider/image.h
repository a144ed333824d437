#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"

namespace plimsoll::provider {

// How a new machine's Node starts, which no template tells.
struct Image {
  absl::Duration ready_delay;           // From registering to Ready.
  absl::Duration slice_delay;           // From then to its ResourceSlices.
  std::vector<std::string> taint_keys;  // Of NoSchedule taints that stay.
  absl::Duration register_within;  // Of booting. Machines that boot together are spread over it.
};

}  // namespace plimsoll::provider
