#pragma once

#include <cstddef>
#include <vector>

namespace plimsoll::autoscaler {

// The revised simplex method with a dense inverse, for a linear programme of few rows whose columns
// come a few at a time. It minimises cost over amounts that are not negative. Rounding errors build
// up unchecked, so whatever must be true has to be proved apart from it.
class Simplex {
 public:
  // A row's entries add up to `total`, which is not negative. It has a column of its own, with an
  // entry of one, and those columns are the first solution.
  struct Row {
    double total;
    double own_cost;
  };
  struct Entry {
    size_t row;
    double amount;
  };

  // A column must gain more than this to be taken, so costs should be no more than about 1.
  static constexpr double kLeastGain = 1e-11;

  explicit Simplex(const std::vector<Row>& rows);

  void AddColumn(double cost, const std::vector<Entry>& entries);
  // Stops at the optimum, or after `most_pivots`. Returns how many it made.
  int Optimise(int most_pivots);

  // By row: what a unit more of its total would cost.
  const std::vector<double>& duals() const { return duals_; }

 private:
  double GainOf(size_t column) const;
  bool Pivot(size_t column, double gain);

  size_t rows_;
  std::vector<double> costs_;         // By column.
  std::vector<size_t> starts_ = {0};  // By column, into the entries.
  std::vector<Entry> entries_;

  std::vector<double> inverse_;  // Of the basis, row after row.
  std::vector<double> amounts_;  // Of the basis's columns.
  std::vector<double> duals_;

  // Scratch.
  std::vector<double> direction_;
  std::vector<Entry> pivot_row_;
};

}  // namespace plimsoll::autoscaler
