#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

// Prices by node label. The first entry that selects a node decides, with lists in order of name.
struct PriceList {
  struct Entry {
    Selector selector;
    std::optional<double> price_per_hour;  // Absent: the list has no price for these nodes.
  };

  ObjectMeta meta;
  std::vector<Entry> prices;
  std::string source;  // The file that it came from, if any, for messages.
};

}  // namespace plimsoll::kube
