#pragma once

#include <cstddef>
#include <vector>

#include "autoscaler/scaleup/bins.h"

namespace plimsoll::autoscaler {

// Finds a bin's most valuable pattern if items could be cut into fractions. Each search starts from
// the last one's pattern, which is most of the way when the values have changed little.
class FluidKnapsack {
 public:
  // `bin` must outlive it.
  FluidKnapsack(const Bin& bin, const std::vector<Item>& items);

  // `values` is by item. Returns a value that no pattern is above.
  double Fill(const std::vector<double>& values);

  // Of the last search: its amount of each item, and what a unit more of each resource would add.
  std::vector<double> Pattern() const;
  std::vector<double> ResourceValues() const;

 private:
  // The share that is left of a resource, or that is taken of the most of an item.
  struct Variable {
    size_t item = 0;
    double share = 0;
    double way = 1;    // Which way it can move, if it is not in the basis.
    double value = 0;  // Of a whole share.
    double gain = 0;   // The same, less what it displaces.
  };

  double& Rate(size_t variable, size_t row) { return tableau_[variable * rows_ + row]; }
  double ValueOfAll(size_t resource) const;
  bool Move();
  void Enter(size_t entering, size_t pivot_row);

  const Bin& bin_;
  size_t rows_;
  std::vector<Variable> variables_;  // Resources, then items.
  std::vector<double> sizes_;    // Variable after variable: the shares of the bin that it takes.
  std::vector<double> tableau_;  // The same, in terms of the basis.
  std::vector<size_t> basis_;    // By row.
};

}  // namespace plimsoll::autoscaler
