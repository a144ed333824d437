#include "cmd/plimsoll/print/prices.h"

#include <cmath>

#include "absl/strings/str_format.h"

namespace plimsoll::cli {
namespace {

void Add(std::optional<double>& sum, std::optional<double> price, double count) {
  // Rounding keeps binary fractions out of what is printed.
  constexpr double kGrain = 1e9;
  sum = sum && price ? std::optional(std::round((*sum + *price * count) * kGrain) / kGrain)
                     : std::nullopt;
}

}  // namespace

Prices::Prices(const autoscaler::ClusterState& state) {
  for (const autoscaler::NodeGroup& group : state.groups) {
    by_group_[group.name] = group.price_per_hour;
    for (const std::string& member : group.members) by_node_[member] = group.price_per_hour;
  }
}

std::optional<double> Prices::OfGroup(std::string_view group) const { return by_group_.at(group); }

std::optional<double> Prices::Saving(const autoscaler::Replacement& replacement) const {
  std::optional<double> saving = 0;
  for (const std::string& node : replacement.remove) Add(saving, by_node_.at(node), 1);
  for (const autoscaler::ScaleUp& up : replacement.add)
    Add(saving, OfGroup(up.node_group), -up.delta);
  return saving;
}

std::optional<double> Prices::Saving(const autoscaler::Plan& plan) const {
  std::optional<double> saving = 0;
  for (const autoscaler::ScaleDown& down : plan.scale_downs)
    Add(saving, OfGroup(down.node_group), 1);
  for (const autoscaler::Replacement& replacement : plan.replacements)
    Add(saving, Saving(replacement), 1);
  return saving;
}

void AppendPrices(Row& row, std::optional<double> per_hour, Tone tone) {
  if (!per_hour) return;
  row.push_back({absl::StrFormat("%.3f", *per_hour), tone});
  row.push_back({absl::StrFormat("%.2f", *per_hour * kHoursPerMonth), tone});
}

}  // namespace plimsoll::cli
