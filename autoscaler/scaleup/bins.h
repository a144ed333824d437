// Packing with nothing but sizes: pods that are alike, and nodes that are alike.
#pragma once

#include <cstdint>
#include <vector>

namespace plimsoll::autoscaler {

struct Item {
  std::vector<int64_t> size;  // By resource.
  int64_t count = 0;
};

struct Bin {
  std::vector<int64_t> room;  // By resource.
  std::vector<int64_t> most;  // By item: how many one bin may hold. So many fit its room.
  double price = 0;
  int64_t count = 0;  // Repacking has a BinSupply instead.
};

}  // namespace plimsoll::autoscaler
