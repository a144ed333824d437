// The cluster before and after a plan. Nodes that are already asked for count in both.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::cli {

template <typename T>
struct Change {
  T before{};
  T after{};
};

struct QuotaChange {
  std::string quota;
  std::string resource;
  Change<kube::Quantity> usage;
  std::optional<kube::Quantity> soft;
  std::optional<kube::Quantity> hard;
};

struct GroupChange {
  std::string group;
  Change<int64_t> nodes;
  std::optional<Change<double>> price_per_hour;
};

struct Difference {
  Change<int64_t> nodes;
  std::optional<Change<double>> price_per_hour;  // Of groups' nodes, if each has a known price.
  std::vector<GroupChange> groups;               // Those that have nodes, before or after.
  // In order of name: every limited resource, and each quota's price if that is known.
  std::vector<QuotaChange> quotas;
};

Difference DifferenceOf(const autoscaler::Plan& plan, const autoscaler::ClusterState& state,
                        const autoscaler::PlanOptions& options);

}  // namespace plimsoll::cli
