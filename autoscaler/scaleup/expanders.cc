#include "autoscaler/scaleup/expanders.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// A sum too large for its field is the largest that fits.
Offer OfferOf(const PackingProblem& problem, const Option& option) {
  const ClusterModel::Group& group = problem.model.groups[option.group];
  Offer offer = {
      .group = group.spec, .nodes = option.nodes, .price_per_hour = PriceOf(problem.model, option)};
  absl::int128 cpu = 0;
  absl::int128 memory = 0;
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) {
      const Shape& shape = problem.ShapeOf(portion.demand);
      offer.pods += portion.count;
      cpu += absl::int128(shape.cpu) * portion.count;
      memory += absl::int128(shape.memory) * portion.count;
    }
  }
  constexpr absl::int128 kMost = std::numeric_limits<int64_t>::max();
  offer.cpu_millicores = static_cast<int64_t>(std::min(cpu, kMost));
  offer.memory_bytes = static_cast<int64_t>(std::min(memory, kMost));
  return offer;
}

// The unused share of the nodes' cpu plus that of their memory.
double Waste(const PackingProblem& problem, const Option& option) {
  const Offer offer = OfferOf(problem, option);
  const ClusterModel& model = problem.model;
  const TemplateId kind = option.picked == kNone ? model.groups[option.group].kind : option.picked;
  const kube::ResourceList& capacity = model.snapshot->templates[kind].row.node->capacity;
  const auto unused = [&](const char* resource, int64_t requested) {
    const double bought =
        static_cast<double>(SchedulerAmount(capacity, resource)) * static_cast<double>(offer.nodes);
    return bought == 0 ? 0 : 1 - static_cast<double>(requested) / bought;
  };
  return unused(kube::kCpu, offer.cpu_millicores) + unused(kube::kMemory, offer.memory_bytes);
}

std::string_view ZoneOf(const ClusterModel& model, const Option& option) {
  return autoscaler::ZoneOf(model.groups[option.group].spec->node_template->meta.labels);
}

// The weight of the preferred node affinity that the option meets, for each of its pods.
double PreferenceFor(const PackingProblem& problem, const BinPacker& packer, const Option& option) {
  const Snapshot& snapshot = *problem.model.snapshot;
  const TemplateId kind = option.picked == kNone ? packer.NextKind(option.group) : option.picked;
  int64_t weight = 0;
  int64_t pods = 0;
  for (const Load& load : option.loads) {
    for (const Portion& portion : load) {
      weight += portion.count * PreferenceFor(snapshot, problem.ShapeOf(portion.demand),
                                              snapshot.templates[kind].row.node_class);
      pods += portion.count;
    }
  }
  return static_cast<double>(weight) / static_cast<double>(std::max<int64_t>(pods, 1));
}

// Higher is better.
double Score(const PackingProblem& problem, Expander expander, const Option& option) {
  switch (expander) {
    case Expander::kLeastCost:
      return option.score;
    case Expander::kLeastWaste:
      return 2 - Waste(problem, option);
    case Expander::kLeastNodes:
      return -static_cast<double>(option.nodes);
    case Expander::kMostPods:
      return static_cast<double>(OfferOf(problem, option).pods);
    case Expander::kPriority:
      return static_cast<double>(problem.model.groups[option.group].rank);
    case Expander::kRandom:
      break;
  }
  // One draw for each group and seed, so that planning again picks the same groups.
  std::mt19937_64 random(problem.model.options.scale_up.seed * 0x9E3779B97F4A7C15 + option.group);
  return static_cast<double>(random());
}

// Scores within `share` of the best are ties.
void KeepBest(absl::FunctionRef<double(const Option&)> score, double share,
              std::vector<const Option*>& options) {
  if (options.size() < 2) return;
  std::vector<double> scores;
  for (const Option* option : options) scores.push_back(score(*option));
  const double best = *std::max_element(scores.begin(), scores.end());
  const double tolerance = share == 0 ? 0 : std::abs(best) * share;
  std::vector<const Option*> kept;
  for (size_t i = 0; i < options.size(); ++i) {
    if (scores[i] >= best - tolerance) kept.push_back(options[i]);
  }
  options = std::move(kept);
}

void KeepBest(const PackingProblem& problem, Expander expander,
              std::vector<const Option*>& options) {
  KeepBest([&](const Option& option) { return Score(problem, expander, option); },
           expander == Expander::kPriority ? 0 : kScoreTolerance, options);
}

void KeepBestByOwnExpander(const PackingProblem& problem, std::vector<const Option*>& options) {
  const auto score = [&](const Option& option) {
    const double given = problem.model.options.scale_up.own_expander(OfferOf(problem, option));
    return std::isnan(given) ? -std::numeric_limits<double>::infinity() : given;
  };
  KeepBest(score, /*share=*/0, options);
}

}  // namespace

bool ChoosesByCost(const ScaleUpOptions& options) {
  if (options.own_expander) return false;
  const auto first =
      std::find_if(options.expanders.begin(), options.expanders.end(),
                   [](Expander expander) { return expander != Expander::kPriority; });
  return first == options.expanders.end() || *first == Expander::kLeastCost;
}

const Option* ChooseOption(const PackingProblem& problem, const BinPacker& packer,
                           std::vector<const Option*> options) {
  if (problem.model.options.scale_up.own_expander) KeepBestByOwnExpander(problem, options);
  for (const Expander expander : problem.model.options.scale_up.expanders) {
    KeepBest(problem, expander, options);
  }
  KeepBest(problem, Expander::kLeastCost, options);
  if (options.size() < 2) return options.empty() ? nullptr : options.front();
  // Among equals, a known price beats an estimate. Then the pods' own preference decides, and then
  // the emptiest zone, so that the loss of one zone takes the least.
  std::map<std::string_view, int64_t> in_zone;
  for (const Option* option : options)
    in_zone[ZoneOf(problem.model, *option)] += packer.SizeOf(option->group);
  const auto key = [&](const Option* option) {
    return std::tuple(!problem.model.groups[option->group].dearest.known,
                      -PreferenceFor(problem, packer, *option),
                      in_zone[ZoneOf(problem.model, *option)], option->group);
  };
  const auto first =
      std::min_element(options.begin(), options.end(),
                       [&](const Option* a, const Option* b) { return key(a) < key(b); });
  return *first;
}

}  // namespace plimsoll::autoscaler
