#include "autoscaler/model/prices.h"
#include "autoscaler/groups/known_prices.h"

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

void PriceVariants(const PriceScale& scale, ClusterModel::Group& group, ClusterModel& model) {
  const VariantForecast& forecast = *group.forecast;
  std::vector<Price> prices;
  for (const NodeVariant& variant : group.spec->variants)
    prices.push_back(Clamped(scale.Of(*group.spec, variant)));
  for (const NodeId node : group.members) model.node_prices[node] = prices[model.variant_of[node]];
  if (group.kind == kNone) return;

  group.price = 0;
  group.dearest = {0, true};
  for (size_t zone = 0; zone < forecast.zones(); ++zone) {
    for (const size_t variant : forecast.ExpectedIn(zone)) {
      model.kinds[group.variant_kinds[variant]].price = prices[variant].per_hour;
      group.dearest = {std::max(group.dearest.per_hour, prices[variant].per_hour),
                       group.dearest.known && prices[variant].known};
    }
    const double likely = prices[forecast.LikelySizeIn(zone)].per_hour;
    group.price += likely / static_cast<double>(forecast.zones());
    if (group.CloudPicksVariant()) model.kinds[group.zone_kinds[zone]].price = likely;
  }
  if (group.picks) group.dearest = prices[model.kinds[group.kind].variant];
  if (group.CloudPicksVariant()) model.kinds[group.kind].price = group.price;
}

}  // namespace

void SetPrices(const std::vector<const kube::Node*>& nodes, ClusterModel& model) {
  const PriceScale scale(model.state.groups);
  model.node_prices.resize(model.group_of.size());
  for (ClusterModel::Group& group : model.groups) {
    group.dearest = Clamped(scale.Of(*group.spec));
    group.price = group.dearest.per_hour;
    if (group.forecast) {
      PriceVariants(scale, group, model);
      continue;
    }
    if (group.kind != kNone) model.kinds[group.kind].price = group.price;
    for (const NodeId node : group.members) model.node_prices[node] = group.dearest;
  }
  const PriceIndex index(model.state.objects.price_lists);
  for (NodeId node = 0; !index.empty() && node < nodes.size(); ++node) {
    if (model.group_of[node] == kNone) continue;
    const NodeGroup* group = model.groups[model.group_of[node]].spec;
    const NodeVariant* variant =
        group->variants.empty() ? nullptr : &group->variants[model.variant_of[node]];
    if (const std::optional<double> listed = ListedPrice(index, {*nodes[node], group, variant}))
      model.node_prices[node] = Clamped(scale.Judge(listed, nodes[node]));
  }
}

bool ChoosesByRankFirst(const ScaleUpOptions& options) {
  return !options.own_expander && !options.expanders.empty() &&
         options.expanders.front() == Expander::kPriority;
}

}  // namespace plimsoll::autoscaler
