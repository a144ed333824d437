#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace plimsoll::quota {

// Bounds on the whole cluster: Cluster Autoscaler's --*-total flags. A maximum acts as a soft
// limit, and a minimum stops scale-down.
struct Totals {
  struct Range {
    int64_t min = 0;
    std::optional<int64_t> max;
  };

  std::optional<int64_t> max_nodes;
  Range cores;
  Range memory_bytes;
  std::map<std::string, Range> gpus;  // By the value of the GPU label.
};

}  // namespace plimsoll::quota
