#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "autoscaler/policy/disruption_rules.h"
#include "plimsoll/autoscaler/in_flight.h"

namespace plimsoll::autoscaler {

// Admits disruptions against the policies, and counts them toward their budgets. Const calls suit
// many threads.
class PolicyCheck {
 public:
  using Nodes = absl::Span<const kube::Node* const>;

  // `rules` must outlive it. With `lookahead` it tells which nodes may go soon: it leaves out the
  // budgets, and the holds that end within that time.
  PolicyCheck(const DisruptionRules& rules, const InFlight& in_flight,
              std::optional<absl::Duration> lookahead = {});

  // Why the nodes' disruption may not begin.
  std::optional<Hold> HoldOn(Nodes nodes, kube::ScaleReason reason) const;
  // Whether the node's may, for any of the reasons.
  bool AdmitsAny(const kube::Node& node, kube::ScaleReasons reasons) const;
  void Take(Nodes nodes, kube::ScaleReason reason);

  // Of one policy: its nodes that are under way, and how many more its budgets allow.
  int64_t UnderWay(DisruptionRules::PolicyId policy) const { return usage_[policy].under_way; }
  int64_t Room(DisruptionRules::PolicyId policy, kube::ScaleReason reason) const;
  std::optional<Hold> BudgetHold(DisruptionRules::PolicyId policy, kube::ScaleReason reason,
                                 int64_t nodes) const;

 private:
  struct BudgetUsage {
    const kube::DisruptionPolicy::Budget* spec;
    int64_t most = 0;
    int64_t used = 0;
    std::vector<std::pair<absl::Time, int64_t>> begun;  // Within its period, oldest first.
  };

  struct Usage {
    int64_t selected = 0;
    int64_t under_way = 0;
    std::vector<BudgetUsage> budgets;
  };

  void CountUnderWay(DisruptionRules::PolicyId policy, std::optional<kube::ScaleReason> reason);
  void CountBegun(DisruptionRules::PolicyId policy, kube::ScaleReason reason, absl::Time time,
                  int64_t nodes);

  const DisruptionRules& rules_;
  std::optional<absl::Duration> lookahead_;
  std::vector<Usage> usage_;  // By policy.
};

}  // namespace plimsoll::autoscaler
