#include "autoscaler/scene/prices.h"

#include <algorithm>

#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// About what public clouds charge for an hour. Only their ratios bear on a decision.
constexpr double kPerCore = 0.033;
constexpr double kPerGibibyte = 0.0045;
constexpr double kPerGpu = 0.7;
// Prices are divided by, so a free node costs this.
constexpr double kLeastPrice = 1e-6;
// They are also summed and squared, which must stay finite.
constexpr double kMostPrice = 1e100;

double PriceFromCapacity(const kube::Node& node) {
  const auto amount = [&](const char* name) {
    return static_cast<double>(SchedulerAmount(node.capacity, name));
  };
  double price =
      kPerCore * amount(kube::kCpu) / 1000 + kPerGibibyte * amount(kube::kMemory) / (1 << 30);
  for (const char* gpu : kube::kGpuResources) price += kPerGpu * amount(gpu);
  return price;
}

}  // namespace

void SetPrices(std::vector<Scene::Group>& groups) {
  const bool all_priced = std::all_of(groups.begin(), groups.end(), [](const Scene::Group& group) {
    return group.spec->price_per_hour || !group.spec->node_template;
  });
  for (Scene::Group& group : groups) {
    const NodeGroup& spec = *group.spec;
    if (all_priced) {
      group.price = spec.price_per_hour.value_or(0);
    } else if (spec.node_template) {
      group.price = PriceFromCapacity(*spec.node_template);
    }
    group.price = std::clamp(group.price, kLeastPrice, kMostPrice);
  }
}

bool ChoosesByRankFirst(const ScaleUpOptions& options) {
  return !options.own_expander && !options.expanders.empty() &&
         options.expanders.front() == Expander::kPriority;
}

}  // namespace plimsoll::autoscaler
