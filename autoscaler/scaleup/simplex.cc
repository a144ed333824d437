#include "autoscaler/scaleup/simplex.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace plimsoll::autoscaler {
namespace {

constexpr double kLeastPivot = 1e-7;
constexpr double kRoundingNoise = 1e-13;

}  // namespace

Simplex::Simplex(const std::vector<Row>& rows)
    : rows_(rows.size()), inverse_(rows_ * rows_), direction_(rows_) {
  for (size_t row = 0; row < rows_; ++row) {
    AddColumn(rows[row].own_cost, {{row, 1}});
    inverse_[row * rows_ + row] = 1;
    amounts_.push_back(rows[row].total);
    duals_.push_back(rows[row].own_cost);
  }
}

void Simplex::AddColumn(double cost, const std::vector<Entry>& entries) {
  costs_.push_back(cost);
  entries_.insert(entries_.end(), entries.begin(), entries.end());
  starts_.push_back(entries_.size());
}

inline double Simplex::GainOf(size_t column) const {
  double gain = -costs_[column];
  for (size_t i = starts_[column]; i < starts_[column + 1]; ++i)
    gain += duals_[entries_[i].row] * entries_[i].amount;
  return gain;
}

// Most columns never gain again, so all are looked at only when none of those that did is left.
int Simplex::Optimise(int most_pivots) {
  std::vector<size_t> gaining;
  int pivots = 0;
  while (pivots < most_pivots) {
    const bool sees_all = gaining.empty();
    if (sees_all) {
      gaining.resize(costs_.size());
      std::iota(gaining.begin(), gaining.end(), 0);
    }
    size_t best = 0;
    double best_gain = 0;
    size_t kept = 0;
    for (const size_t column : gaining) {
      const double gain = GainOf(column);
      if (gain <= kLeastGain) continue;
      gaining[kept++] = column;
      if (gain <= best_gain) continue;
      best = column;
      best_gain = gain;
    }
    gaining.resize(kept);
    if (gaining.empty() && !sees_all) continue;
    if (gaining.empty() || !Pivot(best, best_gain)) break;
    ++pivots;
  }
  return pivots;
}

// Returns false if nothing limits the column's amount.
bool Simplex::Pivot(size_t column, double gain) {
  size_t leaving = rows_;
  double step = std::numeric_limits<double>::infinity();
  for (size_t row = 0; row < rows_; ++row) {
    double rate = 0;
    for (size_t i = starts_[column]; i < starts_[column + 1]; ++i)
      rate += inverse_[row * rows_ + entries_[i].row] * entries_[i].amount;
    direction_[row] = rate;
    if (rate < kLeastPivot) continue;
    // Of rows that tie, the one with the largest pivot loses least precision.
    const double most = (std::max(amounts_[row], 0.0) + kRoundingNoise) / rate;
    if (most >= step) continue;
    leaving = row;
    step = most;
  }
  if (leaving == rows_) return false;

  pivot_row_.clear();
  for (size_t i = 0; i < rows_; ++i) {
    double& entry = inverse_[leaving * rows_ + i];
    if (entry == 0) continue;
    entry /= direction_[leaving];
    pivot_row_.push_back({i, entry});
    duals_[i] -= gain * entry;
  }
  for (size_t row = 0; row < rows_; ++row) {
    const double rate = direction_[row];
    if (row == leaving || std::abs(rate) < kRoundingNoise) continue;
    amounts_[row] -= rate * step;
    double* entries = &inverse_[row * rows_];
    for (const Entry& entry : pivot_row_) entries[entry.row] -= rate * entry.amount;
  }
  amounts_[leaving] = step;
  return true;
}

}  // namespace plimsoll::autoscaler
