#pragma once

#include <cstddef>
#include <vector>

#include "autoscaler/scaleup/bins.h"
#include "autoscaler/scaleup/pattern_filler.h"

namespace plimsoll::autoscaler {

struct PackedBin {
  size_t bin;
  std::vector<Lot> pattern;
};

// The limits that bins share.
class BinSupply {
 public:
  virtual ~BinSupply() = default;

  virtual bool Has(size_t bin) const = 0;
  // A negative count gives them back.
  virtual void Take(size_t bin, int count) = 0;
};

// Returns a packing of the same items that costs no more. The bins of the one are taken from
// `supply` before the call, and those of the other after it. `worths` is about what each
// item costs to pack. They and the bins' prices are positive.
std::vector<PackedBin> SearchPackings(const std::vector<Item>& items, const std::vector<Bin>& bins,
                                      const std::vector<double>& worths,
                                      std::vector<PackedBin> packing, BinSupply& supply);

}  // namespace plimsoll::autoscaler
