#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "autoscaler/scaleup/bins.h"

namespace plimsoll::autoscaler {

// Some of one item.
struct Lot {
  uint32_t item;
  int64_t count;
};

bool Holds(const Bin& bin, const std::vector<Item>& items, const std::vector<Lot>& pattern);

// Fills one bin at a time with a valuable mix of items, quickly and with no proof that it is best.
class PatternFiller {
 public:
  explicit PatternFiller(const std::vector<Item>& items) : items_(items) {}

  // Sets `pattern` to some of the `stock`. `values` is by item.
  void Fill(const Bin& bin, const std::vector<Lot>& stock, const std::vector<double>& values,
            std::vector<Lot>& pattern);

  int64_t steps() const { return steps_; }

 private:
  struct Choice {
    uint32_t item;
    const int64_t* size;
    double value;
    int64_t most;
    int64_t taken = 0;
  };

  bool HasRoomFor(const Choice& choice) const;
  void Take(Choice& choice, int64_t count);
  void TopUp();
  bool Trade();

  const std::vector<Item>& items_;
  int64_t steps_ = 0;

  // Scratch.
  std::vector<Choice> choices_;
  std::vector<Choice*> fitting_;
  std::vector<int64_t> room_;
  std::vector<double> per_unit_;
};

}  // namespace plimsoll::autoscaler
