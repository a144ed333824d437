// With a value on each resource, a pattern is worth the whole bin, less the room that it leaves,
// plus what each of its items is worth beyond its resources. That surplus is mostly negative, so a
// few poor items rule out a whole branch.
#include "autoscaler/scaleup/knapsack.h"

#include <algorithm>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

constexpr int kMostBranches = 1000;

class Knapsack {
 public:
  Knapsack(const Bin& bin, const std::vector<Item>& items, const std::vector<double>& values,
           const std::vector<double>& resource_values, double to_beat)
      : room_(bin.room), pattern_(items.size()), best_{.most_value = to_beat} {
    const auto value_of = [&](const std::vector<int64_t>& amounts) {
      double value = 0;
      for (size_t resource = 0; resource < amounts.size(); ++resource)
        value += resource_values[resource] * static_cast<double>(amounts[resource]);
      return value;
    };
    room_value_ = value_of(bin.room);
    choices_.reserve(items.size());
    for (size_t item = 0; item < items.size(); ++item) {
      if (bin.most[item] == 0 || values[item] <= 0) continue;
      choices_.push_back({item, items[item].size.data(), bin.most[item], values[item],
                          values[item] - value_of(items[item].size)});
    }
    std::sort(choices_.begin(), choices_.end(), [](const Choice& a, const Choice& b) {
      return a.value != b.value ? a.value > b.value : a.item < b.item;
    });
    double surplus = 0;
    for (auto choice = choices_.rbegin(); choice != choices_.rend(); ++choice) {
      choice->later_surplus = surplus;
      surplus += std::max(choice->surplus, 0.0) * static_cast<double>(choice->most);
    }
  }

  std::optional<Filling> Fill() && {
    Branch(0, 0, room_value_);
    if (steps_ > kMostBranches) return std::nullopt;
    return std::move(best_);
  }

 private:
  struct Choice {
    size_t item;
    const int64_t* size;
    int64_t most;
    double value;
    double surplus;
    double later_surplus = 0;  // The most that the choices after it can add.
  };

  int64_t MostThatFit(const Choice& choice) const {
    int64_t count = choice.most;
    for (size_t resource = 0; resource < room_.size(); ++resource) {
      const int64_t size = choice.size[resource];
      if (size > room_[resource]) return 0;
      if (size * count > room_[resource]) count = room_[resource] / size;
    }
    return count;
  }

  void Add(const Choice& choice, int64_t count) {
    pattern_[choice.item] += count;
    for (size_t resource = 0; resource < room_.size(); ++resource)
      room_[resource] -= count * choice.size[resource];
  }

  // `with_room` is the value of the pattern and of the room that it leaves.
  void Branch(size_t from, double value, double with_room) {
    if (value > best_.most_value) {
      best_.most_value = value;
      best_.pattern.assign(pattern_.begin(), pattern_.end());
    }
    for (size_t depth = from; depth < choices_.size(); ++depth) {
      const Choice& choice = choices_[depth];
      for (int64_t count = MostThatFit(choice); count > 0; --count) {
        if (++steps_ > kMostBranches) return;
        const double then = with_room + choice.surplus * static_cast<double>(count);
        if (then + choice.later_surplus <= best_.most_value) continue;
        Add(choice, count);
        Branch(depth + 1, value + choice.value * static_cast<double>(count), then);
        Add(choice, -count);
      }
    }
  }

  std::vector<Choice> choices_;  // Dearest first.
  std::vector<int64_t> room_;
  double room_value_ = 0;  // Of the empty bin.
  std::vector<int64_t> pattern_;
  Filling best_;
  int steps_ = 0;
};

}  // namespace

std::optional<Filling> FillBin(const Bin& bin, const std::vector<Item>& items,
                               const std::vector<double>& values,
                               const std::vector<double>& resource_values, double to_beat) {
  return Knapsack(bin, items, values, resource_values, to_beat).Fill();
}

}  // namespace plimsoll::autoscaler
