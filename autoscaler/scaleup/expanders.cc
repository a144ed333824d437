#include "autoscaler/scaleup/expanders.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

template <typename Measure>
double Total(const Market& market, const Option& option, Measure measure) {
  double total = 0;
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) {
      total += portion.count * static_cast<double>(measure(market.ShapeOf(portion.demand)));
    }
  }
  return total;
}

// The unused share of the nodes' cpu plus that of their memory.
double Waste(const Market& market, const Option& option) {
  const kube::ResourceList& capacity =
      market.scene.groups[option.group].spec->node_template->capacity;
  const auto unused = [&](const char* resource, int64_t Shape::*request) {
    const double bought = static_cast<double>(SchedulerAmount(capacity, resource)) *
                          static_cast<double>(option.nodes);
    if (bought == 0) return 0.0;
    return 1 - Total(market, option, [&](const Shape& shape) { return shape.*request; }) / bought;
  };
  return unused(kube::kCpu, &Shape::cpu) + unused(kube::kMemory, &Shape::memory);
}

// Higher is better.
double Score(const Market& market, Expander expander, const Option& option) {
  switch (expander) {
    case Expander::kLeastCost:
      return option.merit;
    case Expander::kLeastWaste:
      return 2 - Waste(market, option);
    case Expander::kLeastNodes:
      return -static_cast<double>(option.nodes);
    case Expander::kMostPods:
      return Total(market, option, [](const Shape&) { return 1; });
    case Expander::kPriority:
      return static_cast<double>(market.scene.groups[option.group].rank);
    case Expander::kRandom:
      break;
  }
  // One draw for each group and seed, so that planning again picks the same groups.
  std::mt19937_64 random(market.scene.options.scale_up.seed * 0x9E3779B97F4A7C15 + option.group);
  return static_cast<double>(random());
}

void KeepBest(const Market& market, Expander expander, std::vector<const Option*>& options) {
  if (options.size() < 2) return;
  std::vector<double> scores;
  for (const Option* option : options) scores.push_back(Score(market, expander, *option));
  const double best = *std::max_element(scores.begin(), scores.end());
  const double tolerance = expander == Expander::kPriority ? 0 : std::abs(best) * kMeritTolerance;
  std::vector<const Option*> kept;
  for (size_t i = 0; i < options.size(); ++i) {
    if (scores[i] >= best - tolerance) kept.push_back(options[i]);
  }
  options = std::move(kept);
}

}  // namespace

bool ChoosesByCost(const ScaleUpOptions& options) {
  const auto first =
      std::find_if(options.expanders.begin(), options.expanders.end(),
                   [](Expander expander) { return expander != Expander::kPriority; });
  return first == options.expanders.end() || *first == Expander::kLeastCost;
}

bool ChoosesByRankFirst(const ScaleUpOptions& options) {
  return !options.expanders.empty() && options.expanders.front() == Expander::kPriority;
}

const Option* ChooseOption(const Market& market, std::vector<const Option*> options) {
  for (const Expander expander : market.scene.options.scale_up.expanders) {
    KeepBest(market, expander, options);
  }
  KeepBest(market, Expander::kLeastCost, options);
  const auto first =
      std::min_element(options.begin(), options.end(),
                       [](const Option* a, const Option* b) { return a->group < b->group; });
  return first == options.end() ? nullptr : *first;
}

}  // namespace plimsoll::autoscaler
