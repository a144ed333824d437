#pragma once

#include <cstdint>
#include <vector>

namespace plimsoll::autoscaler {

// Packing with nothing but sizes: pods that are alike, and nodes that are alike.
struct Item {
  std::vector<int64_t> size;  // By resource.
  int64_t count = 0;
};

struct Bin {
  std::vector<int64_t> room;  // By resource.
  std::vector<int64_t> most;  // By item: how many one bin may hold.
  double price = 0;
  int64_t count = 0;
};

struct Filling {
  std::vector<int64_t> pattern;  // By item. Empty if none was found.
  bool searched_all = true;
};

// Looks for the bin's most valuable pattern among those worth more than `to_beat`, by branch and
// bound, for a fixed number of steps. `values` is by item.
Filling FillBin(const Bin& bin, const std::vector<Item>& items, const std::vector<double>& values,
                double to_beat);

}  // namespace plimsoll::autoscaler
