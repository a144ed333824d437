#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "autoscaler/policy/hold.h"
#include "kube/selector_index.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"

namespace plimsoll::autoscaler {

// The order in which a node's reasons for a roll are tried.
inline constexpr kube::ScaleReason kRollReasons[] = {
    kube::ScaleReason::kUnhealthy, kube::ScaleReason::kDrifted, kube::ScaleReason::kExpired};

// What the flags and the DisruptionPolicies say at one moment: which nodes are due to be replaced,
// and which must be left alone. It points into the state's objects and the options. Thread-safe.
class DisruptionRules {
 public:
  using PolicyId = uint32_t;

  struct Policy {
    const kube::DisruptionPolicy* spec;
    std::vector<const kube::Node*> nodes;
    int64_t unhealthy = 0;
    std::array<absl::Time, std::size(kube::kScaleReasonNames)> allowed_from;  // By reason.
  };

  DisruptionRules(const ClusterState& state, const PlanOptions& options);

  absl::Time now() const { return now_; }
  const std::vector<Policy>& policies() const { return policies_; }  // By name.
  absl::Span<const PolicyId> PoliciesOf(const kube::Node& node) const;

  bool AnyRoll() const { return any_roll_; }
  bool AnyConsolidation() const { return any_consolidation_; }
  bool MayConsolidate(const kube::Node& node) const;

  // --roll-nodes, and each policy's replace.matching.
  const std::vector<kube::Selector>& roll_selectors() const { return roll_selectors_; }
  // One of those that makes a node with these labels due, or null.
  const kube::Selector* RollMatching(const kube::Labels& labels) const;
  // Without `by_label`, only the reasons that a new node would not have at once.
  kube::ScaleReasons DueFor(const kube::Node& node, bool by_label = true) const;
  // By that policy alone.
  kube::ScaleReasons DueFor(const kube::Node& node, const Policy& policy,
                            bool by_label = true) const;

  // The hold that lasts longest, budgets aside.
  std::optional<Hold> HoldOn(const kube::Node& node, kube::ScaleReason reason) const;
  std::optional<Hold> HoldOn(const kube::Node& node, kube::ScaleReason reason,
                             const Policy& policy) const;
  // Those that are the same for all of its nodes.
  std::optional<Hold> HoldOnAll(const Policy& policy, kube::ScaleReason reason) const;
  // When a window opens or a node comes of age next, after `after`.
  absl::Time NextRelease(absl::Time after) const;

 private:
  const absl::Time now_;
  const ReplaceOptions& flags_;
  std::vector<Policy> policies_;
  kube::SelectorIndex selectors_;
  absl::flat_hash_map<std::string_view, absl::InlinedVector<PolicyId, 4>> by_node_;
  std::vector<kube::Selector> roll_selectors_;
  bool any_roll_;
  bool any_consolidation_;
};

// For likely slips, such as a policy that selects no node.
std::vector<std::string> PolicyWarnings(const DisruptionRules& rules);

}  // namespace plimsoll::autoscaler
