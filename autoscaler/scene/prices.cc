#include "autoscaler/scene/prices.h"

#include <algorithm>

namespace plimsoll::autoscaler {
namespace {

// Prices are divided by, so a free node costs this.
constexpr double kLeastPrice = 1e-6;
// They are also summed and squared, which must stay finite.
constexpr double kMostPrice = 1e100;

Price Clamped(Price price) {
  return {std::clamp(price.per_hour, kLeastPrice, kMostPrice), price.known};
}

void PriceVariants(const PriceScale& scale, Scene::Group& group, Scene& scene) {
  const VariantForecast& forecast = *group.forecast;
  std::vector<Price> prices;
  for (const NodeVariant& variant : group.spec->variants)
    prices.push_back(Clamped(scale.Of(*group.spec, variant)));
  for (const NodeId node : group.members) scene.node_prices[node] = prices[scene.variant_of[node]];
  if (group.kind == kNone) return;

  group.price = 0;
  group.dearest = {0, true};
  for (size_t zone = 0; zone < forecast.zones(); ++zone) {
    for (const size_t variant : forecast.ExpectedIn(zone)) {
      scene.kinds[group.variant_kinds[variant]].price = prices[variant].per_hour;
      group.dearest = {std::max(group.dearest.per_hour, prices[variant].per_hour),
                       group.dearest.known && prices[variant].known};
    }
    const double likely = prices[forecast.LikelySizeIn(zone)].per_hour;
    group.price += likely / static_cast<double>(forecast.zones());
    if (group.IsDealt()) scene.kinds[group.zone_kinds[zone]].price = likely;
  }
  if (group.picks) group.dearest = prices[scene.kinds[group.kind].variant];
  if (group.IsDealt()) scene.kinds[group.kind].price = group.price;
}

}  // namespace

void SetPrices(Scene& scene) {
  const PriceScale scale(scene.state.groups);
  scene.node_prices.resize(scene.group_of.size());
  for (Scene::Group& group : scene.groups) {
    group.dearest = Clamped(scale.Of(*group.spec));
    group.price = group.dearest.per_hour;
    if (group.forecast) {
      PriceVariants(scale, group, scene);
      continue;
    }
    if (group.kind != kNone) scene.kinds[group.kind].price = group.price;
    for (const NodeId node : group.members) scene.node_prices[node] = group.dearest;
  }
}

bool ChoosesByRankFirst(const ScaleUpOptions& options) {
  return !options.own_expander && !options.expanders.empty() &&
         options.expanders.front() == Expander::kPriority;
}

}  // namespace plimsoll::autoscaler
