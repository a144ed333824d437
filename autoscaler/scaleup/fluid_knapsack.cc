// The simplex method with bounded variables, on a tableau with one row for each resource.
#include "autoscaler/scaleup/fluid_knapsack.h"

#include <algorithm>
#include <cmath>

namespace plimsoll::autoscaler {
namespace {

constexpr double kNegligibleRate = 1e-9;
constexpr double kNegligibleGain = 1e-14;
constexpr size_t kMostMovesPerVariable = 4;

double RoomOf(const Bin& bin, size_t resource) {
  return static_cast<double>(std::max<int64_t>(bin.room[resource], 1));
}

}  // namespace

FluidKnapsack::FluidKnapsack(const Bin& bin, const std::vector<Item>& items)
    : bin_(bin), rows_(bin.room.size()), sizes_(rows_ * rows_) {
  for (size_t row = 0; row < rows_; ++row) {
    basis_.push_back(row);
    variables_.push_back({.share = 1});
    sizes_[row * rows_ + row] = 1;
  }
  for (size_t item = 0; item < items.size(); ++item) {
    if (bin.most[item] == 0) continue;
    variables_.push_back({.item = item});
    for (size_t row = 0; row < rows_; ++row)
      sizes_.push_back(static_cast<double>(bin.most[item] * items[item].size[row]) /
                       RoomOf(bin, row));
  }
  tableau_ = sizes_;
}

double FluidKnapsack::Fill(const std::vector<double>& values) {
  for (size_t i = rows_; i < variables_.size(); ++i) {
    const size_t item = variables_[i].item;
    variables_[i].value = values[item] * static_cast<double>(bin_.most[item]);
  }
  for (size_t i = 0; i < variables_.size(); ++i) {
    double gain = variables_[i].value;
    for (size_t row = 0; row < rows_; ++row) gain -= variables_[basis_[row]].value * Rate(i, row);
    variables_[i].gain = gain;
  }
  for (size_t moves = kMostMovesPerVariable * variables_.size(); moves > 0 && Move(); --moves) {
  }

  // However the resources are valued, no pattern is worth more than they are, together with what
  // each item is worth beyond its resources. So rounding in the tableau cannot make this too low.
  double most = 0;
  for (size_t row = 0; row < rows_; ++row) most += ValueOfAll(row);
  for (size_t i = rows_; i < variables_.size(); ++i) {
    double beyond = variables_[i].value;
    for (size_t row = 0; row < rows_; ++row) beyond -= ValueOfAll(row) * sizes_[i * rows_ + row];
    most += std::max(beyond, 0.0);
  }
  return most;
}

std::vector<double> FluidKnapsack::Pattern() const {
  std::vector<double> pattern(bin_.most.size());
  for (size_t i = rows_; i < variables_.size(); ++i) {
    const size_t item = variables_[i].item;
    pattern[item] = variables_[i].share * static_cast<double>(bin_.most[item]);
  }
  return pattern;
}

std::vector<double> FluidKnapsack::ResourceValues() const {
  std::vector<double> values(rows_);
  for (size_t row = 0; row < rows_; ++row) values[row] = ValueOfAll(row) / RoomOf(bin_, row);
  return values;
}

inline double FluidKnapsack::ValueOfAll(size_t resource) const {
  return std::max(-variables_[resource].gain, 0.0);
}

// Returns false at the optimum.
bool FluidKnapsack::Move() {
  size_t moving = 0;
  double best = 0;
  for (size_t i = 0; i < variables_.size(); ++i) {
    const double gain = variables_[i].gain * variables_[i].way;
    if (gain <= best) continue;
    moving = i;
    best = gain;
  }
  if (best <= kNegligibleGain) return false;

  const double way = variables_[moving].way;
  size_t leaving = rows_;
  double step = 1;
  for (size_t row = 0; row < rows_; ++row) {
    const double rate = Rate(moving, row) * way;
    if (std::abs(rate) < kNegligibleRate) continue;
    const double most = (variables_[basis_[row]].share - (rate > 0 ? 0 : 1)) / rate;
    if (most >= step) continue;
    leaving = row;
    step = most;
  }
  variables_[moving].share += way * step;
  for (size_t row = 0; row < rows_; ++row)
    variables_[basis_[row]].share -= Rate(moving, row) * way * step;
  if (leaving == rows_) {
    variables_[moving].way = -way;
    return true;
  }
  Variable& left = variables_[basis_[leaving]];
  left.way = Rate(moving, leaving) * way > 0 ? 1 : -1;
  left.share = left.way > 0 ? 0 : 1;
  Enter(moving, leaving);
  return true;
}

void FluidKnapsack::Enter(size_t entering, size_t pivot_row) {
  const double scale = 1 / Rate(entering, pivot_row);
  for (size_t i = 0; i < variables_.size(); ++i) {
    if (i == entering) continue;
    const double factor = Rate(i, pivot_row) * scale;
    for (size_t row = 0; row < rows_; ++row) Rate(i, row) -= Rate(entering, row) * factor;
    Rate(i, pivot_row) = factor;
    variables_[i].gain -= variables_[entering].gain * factor;
  }
  for (size_t row = 0; row < rows_; ++row) Rate(entering, row) = row == pivot_row ? 1 : 0;
  variables_[entering].gain = 0;
  basis_[pivot_row] = entering;
}

}  // namespace plimsoll::autoscaler
