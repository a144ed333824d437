#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

inline bool IsAmount(std::optional<double> x) { return x && std::isfinite(*x) && *x >= 0; }

struct Price {
  // Nothing for an estimate, which only ranks.
  std::optional<double> IfKnown() const { return known ? std::optional(per_hour) : std::nullopt; }

  double per_hour = 0;
  bool known = false;
};

// What the groups pay for capacity. A price that is missing, is no amount, or is far out of line
// with that is estimated from it.
class PriceScale {
 public:
  explicit PriceScale(const std::vector<NodeGroup>& groups);

  // Of a node like the group's template.
  Price Of(const NodeGroup& group) const;
  Price Of(const NodeGroup& group, const NodeVariant& variant) const;

  // `node` is what the price is for, or null if that is not known.
  Price Judge(std::optional<double> price, const kube::Node* node) const;

  // One for each group that has a price out of line.
  std::vector<std::string> Warnings(const std::vector<NodeGroup>& groups) const;

 private:
  bool IsOutOfLine(std::optional<double> price, const kube::Node* node) const;

  double scale_ = 1;  // The median of the prices, each over the list price of its capacity.
};

}  // namespace plimsoll::autoscaler
