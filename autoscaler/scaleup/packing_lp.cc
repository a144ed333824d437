// Column generation. The programme has a row for each item, which must be covered, and one for each
// bin, whose count binds. A column is a pattern, and a knapsack search finds those worth adding.
//
// The optimum is a bound only once no pattern is missing. So a bin whose search cannot show that is
// made fluid: it gets rows for its resources, and takes any fractions of items that fit them, which
// includes every pattern. Large nodes end so, and pack almost like fluids anyway.
#include "autoscaler/scaleup/packing_lp.h"

#include <ClpSimplex.hpp>
#include <algorithm>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

// Up to the first, a search that is cut short may still add its pattern. After the second, none
// may.
constexpr int kPatientRounds = 8;
constexpr int kMostRounds = 32;
constexpr int kMostPivots = 10'000;
// A fluid bin keeps its limit on an item of which it holds no more than this.
constexpr int64_t kFew = 3;
// Costs are scaled to about 1 an item, and the solver is right to 1e-7 in each.
constexpr double kLeastGain = 5e-7;
constexpr double kMargin = 1e-6;

// Columns that are yet to be given to the solver.
struct Columns {
  void Start(double cost) {
    costs.push_back(cost);
    starts.push_back(starts.back());
  }
  void Put(size_t row, double amount) {
    rows.push_back(static_cast<int>(row));
    amounts.push_back(amount);
    ++starts.back();
  }

  std::vector<double> costs;
  std::vector<CoinBigIndex> starts = {0};
  std::vector<int> rows;
  std::vector<double> amounts;
};

class PackingLp {
 public:
  PackingLp(const std::vector<Item>& items, const std::vector<Bin>& bins, double known_price)
      : items_(items), bins_(bins), known_price_(known_price), fluid_(bins.size()) {
    double total = 0;
    for (const Item& item : items) total += static_cast<double>(item.count);
    item_count_ = total;
    for (const Item& item : items) {
      // Leaving an item out costs as much as the known packing, so there is always a solution.
      columns_.Start(total);
      columns_.Put(AddRow(static_cast<double>(item.count), COIN_DBL_MAX), 1);
    }
    for (size_t bin = 0; bin < bins.size(); ++bin) {
      AddRow(-COIN_DBL_MAX, std::min(static_cast<double>(bins[bin].count), total));
      for (size_t item = 0; item < items.size(); ++item) {
        if (bins[bin].most[item] == 0) continue;
        StartBin(bin);
        columns_.Put(item, static_cast<double>(bins[bin].most[item]));
      }
    }
    solver_.setLogLevel(0);
    solver_.scaling(0);
  }

  std::optional<double> Solve() && {
    for (int round = 0; !columns_.costs.empty(); ++round) {
      if (!Optimise()) return std::nullopt;
      const double* duals = solver_.dualRowSolution();
      const std::vector<double> values(duals, duals + items_.size());
      for (size_t bin = 0; bin < bins_.size(); ++bin) {
        if (!fluid_[bin]) Improve(bin, values, CostOf(bin) - duals[RowOf(bin)], round);
      }
    }
    return solver_.objectiveValue() * (1 - kMargin) / item_count_ * known_price_;
  }

 private:
  size_t RowOf(size_t bin) const { return items_.size() + bin; }
  // The solver aborts on a huge cost, and lowering one keeps the bound true.
  double CostOf(size_t bin) const {
    return std::min(bins_[bin].price / known_price_, 1.0) * item_count_;
  }

  size_t AddRow(double least, double most) {
    rows_.emplace_back(least, most);
    return rows_.size() - 1;
  }

  void StartBin(size_t bin) {
    columns_.Start(CostOf(bin));
    columns_.Put(RowOf(bin), 1);
  }

  bool Optimise() {
    const int known_rows = solver_.numberRows();
    solver_.resize(static_cast<int>(rows_.size()), solver_.numberColumns());
    for (int row = known_rows; row < solver_.numberRows(); ++row)
      solver_.setRowBounds(row, rows_[row].first, rows_[row].second);
    const Columns added = std::exchange(columns_, {});
    solver_.addColumns(static_cast<int>(added.costs.size()), nullptr, nullptr, added.costs.data(),
                       added.starts.data(), added.rows.data(), added.amounts.data());
    solver_.setMaximumIterations(pivots_left_);
    solver_.primal();
    pivots_left_ -= solver_.numberIterations();
    return solver_.isProvenOptimal();
  }

  void Improve(size_t bin, const std::vector<double>& values, double cost, int round) {
    const Filling filling = FillBin(bins_[bin], items_, values, cost + kLeastGain);
    if (filling.pattern.empty() && filling.searched_all) return;
    if (filling.pattern.empty() || round >= (filling.searched_all ? kMostRounds : kPatientRounds))
      return MakeFluid(bin);
    StartBin(bin);
    for (size_t item = 0; item < items_.size(); ++item) {
      if (filling.pattern[item] > 0) columns_.Put(item, static_cast<double>(filling.pattern[item]));
    }
  }

  // A column for each item uses up shares of a bin, and one more column buys them.
  void MakeFluid(size_t id) {
    fluid_[id] = true;
    const Bin& bin = bins_[id];
    const size_t first_row = rows_.size();
    rows_.resize(first_row + bin.room.size(), {-COIN_DBL_MAX, 0});
    for (size_t item = 0; item < items_.size(); ++item) {
      if (bin.most[item] == 0) continue;
      columns_.Start(0);
      columns_.Put(item, 1);
      for (size_t resource = 0; resource < bin.room.size(); ++resource) {
        const auto size = static_cast<double>(items_[item].size[resource]);
        if (size > 0)
          columns_.Put(first_row + resource, size / static_cast<double>(bin.room[resource]));
      }
      if (bin.most[item] <= kFew)
        columns_.Put(AddRow(-COIN_DBL_MAX, 0), 1 / static_cast<double>(bin.most[item]));
    }
    StartBin(id);
    for (size_t row = first_row; row < rows_.size(); ++row) columns_.Put(row, -1);
  }

  const std::vector<Item>& items_;
  const std::vector<Bin>& bins_;
  const double known_price_;
  double item_count_ = 0;
  std::vector<bool> fluid_;                      // By bin.
  std::vector<std::pair<double, double>> rows_;  // The least and the most of each.
  Columns columns_;
  ClpSimplex solver_;
  int pivots_left_ = kMostPivots;
};

}  // namespace

std::optional<double> LeastPackingPrice(const std::vector<Item>& items,
                                        const std::vector<Bin>& bins, double known_price) {
  return PackingLp(items, bins, known_price).Solve();
}

}  // namespace plimsoll::autoscaler
