#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/groups/price_scale.h"
#include "autoscaler/groups/variant_forecast.h"
#include "cmd/plimsoll/print/screen.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::cli {

inline constexpr double kHoursPerMonth = 730;

// What a plan's steps cost and save each hour. Nothing if a price is unknown or only estimated.
// `state` must outlive it.
class Prices {
 public:
  explicit Prices(const autoscaler::ClusterState& state);

  // With its nodes of the likely variants.
  std::optional<double> Cost(const autoscaler::ScaleUp& up) const;
  std::optional<double> OfNodes(const std::vector<std::string>& nodes) const;
  std::optional<double> Saving(const autoscaler::Replacement& replacement) const;
  // Of its scale-downs and replacements.
  std::optional<double> Saving(const autoscaler::Plan& plan) const;
  // Of every group's nodes, upcoming ones included, once the plan is carried out.
  std::optional<double> TotalAfter(const autoscaler::Plan& plan) const;

  // Of those of a group's members, its upcoming nodes, and `added` more.
  std::optional<double> OfGroup(const autoscaler::NodeGroup& group,
                                const std::vector<std::string>& members, int64_t added) const;

 private:
  // Of `count` nodes of a group that come after its first `skipped` unregistered ones.
  std::optional<double> CostOf(const std::string& name, int64_t skipped, int64_t count) const;

  struct Group {
    const autoscaler::NodeGroup* spec;
    std::optional<autoscaler::VariantForecast> forecast;
  };

  const std::vector<autoscaler::NodeGroup>& specs_;
  autoscaler::PriceScale scale_;
  absl::flat_hash_map<std::string_view, Group> groups_;
  absl::flat_hash_map<std::string_view, std::optional<double>> by_node_;
};

// Adds a cell for an hour, and one for a month.
void AppendPrices(Row& row, std::optional<double> per_hour, Tone tone);

}  // namespace plimsoll::cli
