#include "autoscaler/scaleup/knapsack.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

constexpr int kMostSteps = 2000;
constexpr double kBoundless = std::numeric_limits<double>::infinity();

class Knapsack {
 public:
  Knapsack(const Bin& bin, const std::vector<Item>& items, const std::vector<double>& values,
           double to_beat)
      : bin_(bin),
        items_(items),
        values_(values),
        room_(bin.room),
        pattern_(items.size()),
        best_value_(to_beat) {
    for (size_t item = 0; item < items.size(); ++item) {
      if (bin.most[item] > 0 && values[item] > 0) order_.push_back(item);
    }
    std::stable_sort(order_.begin(), order_.end(),
                     [&](size_t a, size_t b) { return values[a] > values[b]; });
    rests_.assign(order_.size() + 1, {.density = std::vector<double>(room_.size())});
    for (size_t depth = order_.size(); depth-- > 0;) {
      const size_t item = order_[depth];
      Rest& rest = rests_[depth] = rests_[depth + 1];
      rest.value += values[item] * static_cast<double>(bin.most[item]);
      for (size_t resource = 0; resource < room_.size(); ++resource) {
        const auto size = static_cast<double>(items[item].size[resource]);
        rest.density[resource] =
            std::max(rest.density[resource], size > 0 ? values[item] / size : kBoundless);
      }
    }
  }

  Filling Fill() && {
    Branch(0, 0);
    return std::move(best_);
  }

 private:
  // The items from some depth on.
  struct Rest {
    double value = 0;
    std::vector<double> density;  // By resource: the most value for a unit of it.
  };

  double MostToGain(size_t depth) const {
    const Rest& rest = rests_[depth];
    double gain = rest.value;
    for (size_t resource = 0; resource < room_.size(); ++resource) {
      if (rest.density[resource] == kBoundless) continue;
      gain = std::min(gain, rest.density[resource] * static_cast<double>(room_[resource]));
    }
    return gain;
  }

  int64_t MostThatFit(size_t item) const {
    int64_t count = bin_.most[item];
    for (size_t resource = 0; resource < room_.size(); ++resource) {
      const int64_t size = items_[item].size[resource];
      if (size > 0) count = std::min(count, room_[resource] / size);
    }
    return count;
  }

  void Add(size_t item, int64_t count) {
    pattern_[item] += count;
    for (size_t resource = 0; resource < room_.size(); ++resource)
      room_[resource] -= count * items_[item].size[resource];
  }

  void Branch(size_t from, double value) {
    if (value > best_value_) {
      best_value_ = value;
      best_.pattern = pattern_;
    }
    for (size_t depth = from; depth < order_.size(); ++depth) {
      if (value + MostToGain(depth) <= best_value_ || !Step()) return;
      const size_t item = order_[depth];
      for (int64_t count = MostThatFit(item); count > 0 && Step(); --count) {
        Add(item, count);
        Branch(depth + 1, value + values_[item] * static_cast<double>(count));
        Add(item, -count);
      }
    }
  }

  bool Step() {
    best_.searched_all = ++steps_ <= kMostSteps;
    return best_.searched_all;
  }

  const Bin& bin_;
  const std::vector<Item>& items_;
  const std::vector<double>& values_;
  std::vector<size_t> order_;  // Dearest first.
  std::vector<Rest> rests_;    // By depth in that order.
  std::vector<int64_t> room_;
  std::vector<int64_t> pattern_;
  double best_value_;
  Filling best_;
  int steps_ = 0;
};

}  // namespace

Filling FillBin(const Bin& bin, const std::vector<Item>& items, const std::vector<double>& values,
                double to_beat) {
  return Knapsack(bin, items, values, to_beat).Fill();
}

}  // namespace plimsoll::autoscaler
