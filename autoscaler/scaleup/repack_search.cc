// Sequential value correction. A pass packs one bin after another, each the most valuable for its
// price. The items that ended in poor bins are then valued higher, so that the next pass takes them
// while there is still a choice of others to go with them.
#include "autoscaler/scaleup/repack_search.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <optional>
#include <queue>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

constexpr double kCorrection = 0.5;
constexpr double kLargeItemBonus = 0.25;
constexpr int kPasses = 4;
constexpr int kPassesForFewBins = 8;
constexpr size_t kFewBins = 16;
// These keep a search to roughly 15 ms. A pair is a packed bin and an item.
constexpr size_t kMostRepackedPairs = 40'000;
constexpr int64_t kMostRepackingSteps = 4'000'000;
constexpr int64_t kStepsPerOffer = 16;
constexpr double kLeastSaving = 1e-9;
constexpr double kNotYetKnown = std::numeric_limits<double>::infinity();

using Packing = std::vector<PackedBin>;

class RepackSearch {
 public:
  RepackSearch(const std::vector<Item>& items, const std::vector<Bin>& bins,
               const std::vector<double>& worths, BinSupply& supply)
      : items_(items),
        bins_(bins),
        supply_(supply),
        filler_(items),
        first_values_(worths),
        patterns_(bins.size()) {
    // Small items fill any gap, so they are kept for later.
    const double dearest = *std::max_element(worths.begin(), worths.end());
    for (double& value : first_values_) value *= 1 + kLargeItemBonus * (value / dearest);
  }

  // The last bins of a pass are its worst, so ever fewer of them get passes of their own.
  Packing Run(Packing packing) && {
    for (size_t open = packing.size(); open > 0; open = std::min(open / 2, packing.size())) {
      const auto first = packing.end() - static_cast<std::ptrdiff_t>(open);
      Packing last(std::make_move_iterator(first), std::make_move_iterator(packing.end()));
      packing.erase(first, packing.end());
      Take(last, -1);
      last = Improve(std::move(last));
      Take(last, 1);
      std::move(last.begin(), last.end(), std::back_inserter(packing));
    }
    return packing;
  }

 private:
  // A bin's value for its price. That falls as items are packed, so an old score stands in until it
  // could win.
  struct Score {
    bool operator<(const Score& other) const {
      return value != other.value ? value < other.value : bin > other.bin;
    }

    double value;
    size_t bin;
  };

  void Take(const Packing& packing, int sign) {
    for (const PackedBin& packed : packing) supply_.Take(packed.bin, sign);
  }

  double PriceOf(const Packing& packing) const {
    double price = 0;
    for (const PackedBin& packed : packing) price += bins_[packed.bin].price;
    return price;
  }

  double ValueOf(const std::vector<Lot>& pattern) const {
    double value = 0;
    for (const Lot& lot : pattern) value += values_[lot.item] * static_cast<double>(lot.count);
    return value;
  }

  bool HasStepsLeft() const { return steps_ + filler_.steps() < kMostRepackingSteps; }

  Packing Improve(Packing best) {
    std::vector<int64_t> counts(items_.size());
    size_t kinds = 0;
    for (const PackedBin& packed : best) {
      for (const Lot& lot : packed.pattern) {
        kinds += counts[lot.item] == 0 ? 1 : 0;
        counts[lot.item] += lot.count;
      }
    }
    if (kinds * best.size() > kMostRepackedPairs) return best;

    values_ = first_values_;
    for (int passes = best.size() > kFewBins ? kPasses : kPassesForFewBins; passes > 0; --passes) {
      Packing packing = Pack(counts);
      if (packing.empty()) break;
      CorrectValues(packing, counts);
      if (PriceOf(packing) < PriceOf(best) * (1 - kLeastSaving)) best = std::move(packing);
    }
    return best;
  }

  // Moves each item's value toward its share of the price of the bins that it is in.
  void CorrectValues(const Packing& packing, const std::vector<int64_t>& counts) {
    std::vector<double> markups(items_.size());
    for (const PackedBin& packed : packing) {
      const double markup = bins_[packed.bin].price / ValueOf(packed.pattern);
      for (const Lot& lot : packed.pattern) {
        markups[lot.item] +=
            markup * static_cast<double>(lot.count) / static_cast<double>(counts[lot.item]);
      }
    }
    for (size_t item = 0; item < items_.size(); ++item)
      values_[item] *= 1 + kCorrection * (markups[item] - 1);
  }

  // Returns nothing if the supply or the steps run out. The supply is left as it was.
  Packing Pack(const std::vector<int64_t>& counts) {
    left_ = counts;
    std::priority_queue<Score> scores;
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      patterns_[bin].clear();
      if (supply_.Has(bin)) scores.push({kNotYetKnown, bin});
    }
    Packing packing;
    double price = 0;
    // The best bin for its price may leave a few items that cost more than a larger bin would have.
    double least_price = kNotYetKnown;
    size_t before_last = 0;
    PackedBin last;
    while (price < least_price && CountStock()) {
      if (const std::optional<size_t> bin = CheapestForAll(least_price - price)) {
        least_price = price + bins_[*bin].price;
        before_last = packing.size();
        last = {*bin, stock_};
      }
      const std::optional<size_t> bin = BestBin(scores);
      if (!bin) break;
      supply_.Take(*bin, 1);
      price += bins_[*bin].price;
      packing.push_back({*bin, patterns_[*bin]});
      for (const Lot& lot : patterns_[*bin]) left_[lot.item] -= lot.count;
    }
    Take(packing, -1);
    if (last.pattern.empty()) return {};
    packing.resize(before_last);
    packing.push_back(std::move(last));
    return packing;
  }

  // Returns whether any item is left.
  bool CountStock() {
    stock_.clear();
    for (uint32_t item = 0; item < left_.size(); ++item) {
      if (left_[item] > 0) stock_.push_back({item, left_[item]});
    }
    return !stock_.empty();
  }

  std::optional<size_t> CheapestForAll(double below) {
    steps_ += std::ssize(bins_);
    std::optional<size_t> cheapest;
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin].price >= below || !Holds(bins_[bin], items_, stock_) || !supply_.Has(bin))
        continue;
      cheapest = bin;
      below = bins_[bin].price;
    }
    return cheapest;
  }

  std::optional<size_t> BestBin(std::priority_queue<Score>& scores) {
    const auto is_in_stock = [&](const Lot& lot) { return lot.count <= left_[lot.item]; };
    while (!scores.empty() && HasStepsLeft()) {
      const size_t bin = scores.top().bin;
      std::vector<Lot>& pattern = patterns_[bin];
      const bool holds =
          !pattern.empty() && std::all_of(pattern.begin(), pattern.end(), is_in_stock);
      if (holds && supply_.Has(bin)) return bin;
      scores.pop();
      if (holds) continue;
      steps_ += kStepsPerOffer;
      filler_.Fill(bins_[bin], stock_, values_, pattern);
      const double score = ValueOf(pattern) / bins_[bin].price;
      if (score > 0) scores.push({score, bin});
    }
    return std::nullopt;
  }

  const std::vector<Item>& items_;
  const std::vector<Bin>& bins_;
  BinSupply& supply_;
  PatternFiller filler_;
  int64_t steps_ = 0;

  // By item.
  std::vector<double> first_values_;
  std::vector<double> values_;
  std::vector<int64_t> left_;

  std::vector<Lot> stock_;                  // The items that have any left.
  std::vector<std::vector<Lot>> patterns_;  // By bin: the last that it was filled with.
};

}  // namespace

std::vector<PackedBin> SearchPackings(const std::vector<Item>& items, const std::vector<Bin>& bins,
                                      const std::vector<double>& worths,
                                      std::vector<PackedBin> packing, BinSupply& supply) {
  return RepackSearch(items, bins, worths, supply).Run(std::move(packing));
}

}  // namespace plimsoll::autoscaler
