#include "cmd/plimsoll/print/prices.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "autoscaler/groups/known_prices.h"

namespace plimsoll::cli {
namespace {

void Add(std::optional<double>& sum, std::optional<double> price, double count) {
  // Rounding keeps binary fractions out of what is printed.
  constexpr double kGrain = 1e9;
  sum = sum && price ? std::optional(std::round((*sum + *price * count) * kGrain) / kGrain)
                     : std::nullopt;
}

}  // namespace

Prices::Prices(const autoscaler::ClusterState& state) : specs_(state.groups), scale_(state.groups) {
  absl::flat_hash_map<std::string_view, const kube::Node*> nodes;
  for (const kube::Node& node : state.objects.nodes) nodes[node.meta.name] = &node;
  const autoscaler::PriceIndex index(state.objects.price_lists);
  for (const autoscaler::NodeGroup& spec : state.groups) {
    Group& group = groups_[spec.name] = {&spec};
    const std::optional<double> price = scale_.Of(spec).IfKnown();
    std::vector<const kube::Node*> members;
    for (const std::string& member : spec.members) {
      by_node_[member] = price;
      if (const auto node = nodes.find(member); node != nodes.end())
        members.push_back(node->second);
    }
    if (!spec.variants.empty()) group.forecast.emplace(spec, members);
    if (!group.forecast && index.empty()) continue;
    for (const kube::Node* member : members) {
      const autoscaler::NodeVariant* variant =
          group.forecast ? &spec.variants[group.forecast->VariantOf(*member)] : nullptr;
      std::optional<double>& own = by_node_[member->meta.name];
      if (variant != nullptr) own = scale_.Of(spec, *variant).IfKnown();
      if (const std::optional<double> listed = ListedPrice(index, {*member, &spec, variant})) {
        own = scale_.Judge(listed, member).IfKnown();
      } else if (!KnownPrice(index, {*member, &spec, variant}) &&
                 spec.price_source != autoscaler::PriceSource::kProvider) {
        own.reset();
      }
    }
  }
}

std::optional<double> Prices::Cost(const autoscaler::ScaleUp& up) const {
  return CostOf(up.node_group, groups_.at(up.node_group).spec->upcoming, up.delta);
}

std::optional<double> Prices::CostOf(const std::string& name, int64_t skipped,
                                     int64_t count) const {
  const auto& [spec, forecast] = groups_.at(name);
  std::optional<double> cost = 0;
  if (!forecast) {
    Add(cost, scale_.Of(*spec).IfKnown(), static_cast<double>(count));
    return cost;
  }
  for (size_t zone = 0; zone < forecast->zones(); ++zone) {
    const std::optional<double> likely =
        scale_.Of(*spec, spec->variants[forecast->LikelySizeIn(zone)]).IfKnown();
    const int64_t nodes =
        forecast->CountIn(zone, skipped + count) - forecast->CountIn(zone, skipped);
    if (nodes > 0) Add(cost, likely, static_cast<double>(nodes));
  }
  // A plan does not say which variants it picked.
  const auto differs = [&, group = spec](const autoscaler::NodeVariant& variant) {
    return scale_.Of(*group, variant).IfKnown() != scale_.Of(*group, group->variants[0]).IfKnown();
  };
  if (spec->picks_variant && std::any_of(spec->variants.begin(), spec->variants.end(), differs))
    return std::nullopt;
  return cost;
}

std::optional<double> Prices::OfNodes(const std::vector<std::string>& nodes) const {
  std::optional<double> sum = 0;
  for (const std::string& node : nodes) Add(sum, by_node_.at(node), 1);
  return sum;
}

std::optional<double> Prices::Saving(const autoscaler::Replacement& replacement) const {
  std::optional<double> saving = OfNodes(replacement.remove);
  for (const autoscaler::ScaleUp& up : replacement.add) Add(saving, Cost(up), -1);
  return saving;
}

std::optional<double> Prices::Saving(const autoscaler::Plan& plan) const {
  std::optional<double> saving = 0;
  for (const autoscaler::ScaleDown& down : plan.scale_downs) Add(saving, by_node_.at(down.node), 1);
  for (const autoscaler::Replacement& replacement : plan.replacements)
    Add(saving, Saving(replacement), 1);
  return saving;
}

std::optional<double> Prices::TotalAfter(const autoscaler::Plan& plan) const {
  std::optional<double> total = 0;
  for (const autoscaler::NodeGroup& group : specs_) {
    Add(total, OfNodes(group.members), 1);
    if (group.upcoming > 0) Add(total, CostOf(group.name, 0, group.upcoming), 1);
  }
  for (const autoscaler::ScaleUp& up : plan.scale_ups) Add(total, Cost(up), 1);
  Add(total, Saving(plan), -1);
  return total;
}

std::optional<double> Prices::OfGroup(const autoscaler::NodeGroup& group,
                                      const std::vector<std::string>& members,
                                      int64_t added) const {
  std::optional<double> total = OfNodes(members);
  if (group.upcoming + added > 0) Add(total, CostOf(group.name, 0, group.upcoming + added), 1);
  return total;
}

void AppendPrices(Row& row, std::optional<double> per_hour, Tone tone) {
  if (!per_hour) return;
  row.push_back({absl::StrFormat("%.3f", *per_hour), tone});
  row.push_back({absl::StrFormat("%.2f", *per_hour * kHoursPerMonth), tone});
}

}  // namespace plimsoll::cli
