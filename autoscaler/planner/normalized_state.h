#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/groups/known_prices.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"

namespace plimsoll::autoscaler {

// A caller's state, made one that the planner can trust. Each fault is read in the way that keeps
// every limit, and draws a warning. The state is copied only if it has to change. The arguments
// must outlive this.
class NormalizedState {
 public:
  NormalizedState(const ClusterState& state, const PlanOptions& options);
  NormalizedState(const NormalizedState&) = delete;
  NormalizedState& operator=(const NormalizedState&) = delete;

  const ClusterState& state() const { return copy_ ? *copy_ : given_; }
  const PlanOptions& options() const { return copied_options_ ? *copied_options_ : options_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // Positions in a list, by name. Where objects share a name, it is the last one's.
  using Positions = absl::flat_hash_map<std::string_view, size_t>;

  ClusterState& Edit();
  NodeGroup& EditGroup(size_t group, const std::string& warning);
  template <typename T, typename Rename>
  Positions NormalizeNames(const char* list, const std::vector<T>& objects, const char* outcome,
                           Rename rename);
  void NormalizeCounts(size_t group);
  void NormalizeMembers(size_t group, const Positions& nodes, std::vector<size_t>& owners);
  void NormalizeTarget(size_t group);
  void NormalizeSize(size_t group, int64_t& wanted_by_all);
  void NormalizePrice(size_t group);
  // `select` finds the same node in the repaired group.
  template <typename Select>
  void NormalizeNode(size_t group, const std::string& what, const kube::Node& node, Select select);
  void NormalizeTemplate(size_t group);
  void NormalizeVariants(size_t group);
  void ApplyListPrices(size_t group, const PriceIndex& prices);
  void OfferGivenGroups();

  const ClusterState& given_;
  const PlanOptions& options_;
  std::optional<ClusterState> copy_;  // Its lists keep their order and length.
  std::optional<PlanOptions> copied_options_;
  std::vector<std::string> warnings_;
};

}  // namespace plimsoll::autoscaler
