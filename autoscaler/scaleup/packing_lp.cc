// Column generation. The programme has a row for each item, which must be covered, and one for each
// bin whose count may bind. A column is a pattern, and a knapsack search finds those worth adding.
//
// The bound is not the solver's optimum. Whatever values the items are given, a packing costs at
// least their sum, less what each bin can hold beyond its price. That is true in any round, and
// however the solver rounds.
#include "autoscaler/scaleup/packing_lp.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "autoscaler/scaleup/fluid_knapsack.h"
#include "autoscaler/scaleup/knapsack.h"
#include "autoscaler/scaleup/simplex.h"

namespace plimsoll::autoscaler {
namespace {

constexpr int kMostRounds = 100;
constexpr int kMostPivots = 10'000;
constexpr double kLeastGain = 10 * Simplex::kLeastGain;
constexpr double kMargin = 1e-9;

// Prices are shares of the known one.
class PackingLp {
 public:
  PackingLp(const std::vector<Item>& items, const std::vector<Bin>& bins, double known_price)
      : items_(items), bins_(bins), known_price_(known_price), solver_(MakeRows()) {
    for (size_t item = 0; item < items.size(); ++item) solver_.AddColumn(0, {{item, -1}});
    for (size_t item = 0; item < items.size(); ++item) AddCheapestPurePattern(item);
    fluids_.reserve(bins.size());
    for (const Bin& bin : bins) fluids_.emplace_back(bin, items);
  }

  double Solve() && {
    double best = 0;
    int pivots_left = kMostPivots;
    for (int round = 0; round < kMostRounds && pivots_left > 0; ++round) {
      pivots_left -= solver_.Optimise(pivots_left);
      std::vector<double> values;
      double least = 0;
      for (size_t item = 0; item < items_.size(); ++item) {
        values.push_back(std::clamp(solver_.duals()[item], 0.0, 1.0));
        least += values[item] * static_cast<double>(items_[item].count);
      }
      bool grew = false;
      for (size_t bin = 0; bin < bins_.size(); ++bin) {
        const Terms& terms = terms_[bin];
        const double to_beat =
            terms.cost + kLeastGain - (terms.row ? std::min(solver_.duals()[*terms.row], 0.0) : 0);
        const Filling filling = Fill(bin, values, to_beat);
        least -= terms.count * std::max(filling.most_value - terms.cost, 0.0);
        if (filling.most_value <= to_beat) continue;
        AddPattern(bin, filling.pattern);
        grew = true;
      }
      best = std::max(best, least);
      if (!grew) break;
    }
    return best * (1 - kMargin) * known_price_;
  }

 private:
  struct Terms {
    double cost;
    double count;  // The most of the bin that the cheapest packing has.
    std::optional<size_t> row;
    bool fluid = false;
  };

  std::vector<Simplex::Row> MakeRows() {
    std::vector<Simplex::Row> rows;
    // Leaving an item out costs as much as the known packing, so there is always a solution.
    for (const Item& item : items_) rows.push_back({static_cast<double>(item.count), 1});
    for (const Bin& bin : bins_) {
      // Lowering a huge cost keeps the bound true.
      const double cost = std::min(bin.price / known_price_, 1.0);
      double of_use = 0;
      for (size_t item = 0; item < items_.size(); ++item)
        of_use += bin.most[item] > 0 ? static_cast<double>(items_[item].count) : 0;
      if (cost * of_use > 1) of_use = 1 / cost;
      const auto count = static_cast<double>(bin.count);
      terms_.push_back({cost, std::min(count, of_use)});
      if (count >= of_use) continue;
      terms_.back().row = rows.size();
      rows.push_back({count, 0});
    }
    return rows;
  }

  // Without these the first rounds would go to finding any solution.
  void AddCheapestPurePattern(size_t item) {
    std::optional<size_t> best;
    const auto each = [&](size_t bin) {
      return terms_[bin].cost / static_cast<double>(bins_[bin].most[item]);
    };
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin].most[item] == 0 || bins_[bin].price == 0) continue;
      if (!best || each(bin) < each(*best)) best = bin;
    }
    if (!best) return;
    std::vector<double> pattern(items_.size());
    pattern[item] = static_cast<double>(bins_[*best].most[item]);
    AddPattern(*best, pattern);
  }

  // A bin with too many patterns to search is fluid from then on: it takes fractions of items.
  // Large nodes end so, and pack almost like fluids anyway.
  Filling Fill(size_t bin, const std::vector<double>& values, double to_beat) {
    const double most_value = fluids_[bin].Fill(values);
    if (most_value <= to_beat) return {.most_value = most_value};
    if (!terms_[bin].fluid) {
      std::optional<Filling> whole =
          FillBin(bins_[bin], items_, values, fluids_[bin].ResourceValues(), to_beat);
      if (whole) return *std::move(whole);
      terms_[bin].fluid = true;
    }
    return {fluids_[bin].Pattern(), most_value};
  }

  void AddPattern(size_t bin, const std::vector<double>& pattern) {
    std::vector<Simplex::Entry> entries;
    for (size_t item = 0; item < pattern.size(); ++item) {
      if (pattern[item] > 0) entries.push_back({item, pattern[item]});
    }
    if (terms_[bin].row) entries.push_back({*terms_[bin].row, 1});
    solver_.AddColumn(terms_[bin].cost, entries);
  }

  const std::vector<Item>& items_;
  const std::vector<Bin>& bins_;
  const double known_price_;
  std::vector<Terms> terms_;           // By bin.
  std::vector<FluidKnapsack> fluids_;  // By bin.
  Simplex solver_;
};

}  // namespace

double LeastPackingPrice(const std::vector<Item>& items, const std::vector<Bin>& bins,
                         double known_price) {
  return PackingLp(items, bins, known_price).Solve();
}

}  // namespace plimsoll::autoscaler
