#pragma once

#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "cmd/plimsoll/print/screen.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::cli {

inline constexpr double kHoursPerMonth = 730;

// What a plan's steps save each hour. Nothing if a price is unknown. `state` must outlive it.
class Prices {
 public:
  explicit Prices(const autoscaler::ClusterState& state);

  std::optional<double> OfGroup(std::string_view group) const;
  std::optional<double> Saving(const autoscaler::Replacement& replacement) const;
  // Of its scale-downs and replacements.
  std::optional<double> Saving(const autoscaler::Plan& plan) const;

 private:
  absl::flat_hash_map<std::string_view, std::optional<double>> by_group_;
  absl::flat_hash_map<std::string_view, std::optional<double>> by_node_;
};

// Adds a cell for an hour, and one for a month.
void AppendPrices(Row& row, std::optional<double> per_hour, Tone tone);

}  // namespace plimsoll::cli
