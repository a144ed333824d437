#include "autoscaler/policy/policy_check.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/node_state.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {

using kube::ScaleReason;
using PolicyId = DisruptionRules::PolicyId;

PolicyCheck::PolicyCheck(const DisruptionRules& rules, const InFlight& in_flight,
                         std::optional<absl::Duration> lookahead)
    : rules_(rules), lookahead_(lookahead), usage_(rules.policies().size()) {
  if (usage_.empty() || lookahead) return;
  absl::flat_hash_map<std::string_view, ScaleReason> reasons;
  for (const InFlight::UnderWay& each : in_flight.under_way) reasons[each.node] = each.reason;
  absl::flat_hash_set<std::string_view> leaving;
  for (const InFlight::Step& step : in_flight.steps)
    leaving.insert(step.remove.begin(), step.remove.end());

  absl::flat_hash_map<std::string_view, PolicyId> by_name;
  absl::flat_hash_set<std::pair<PolicyId, std::string_view>> counted;
  for (PolicyId id = 0; id < usage_.size(); ++id) {
    const DisruptionRules::Policy& policy = rules.policies()[id];
    by_name[policy.spec->meta.name] = id;
    for (const kube::DisruptionPolicy::Budget& budget : policy.spec->budgets)
      usage_[id].budgets.push_back({&budget});
    for (const kube::Node* node : policy.nodes) {
      const std::string& name = node->meta.name;
      const std::optional<ScaleReason> reason = FindCopy(reasons, name);
      if (!reason && in_flight.uncounted.contains(name)) continue;
      ++usage_[id].selected;
      if (!reason && !leaving.contains(name) && !IsBeingRemoved(*node)) continue;
      CountUnderWay(id, reason);
      counted.emplace(id, name);
    }
    for (BudgetUsage& budget : usage_[id].budgets) {
      const int64_t nodes = budget.spec->nodes;
      budget.most = budget.spec->is_percentage ? (nodes * usage_[id].selected + 99) / 100 : nodes;
    }
  }
  for (const InFlight::UnderWay& each : in_flight.under_way) {
    for (const std::string& name : each.policies) {
      const PolicyId* id = FindOrNull(by_name, name);
      if (id != nullptr && counted.emplace(*id, each.node).second) CountUnderWay(*id, each.reason);
    }
  }
  for (const InFlight::Begun& each : in_flight.begun) {
    if (const PolicyId* id = FindOrNull(by_name, each.policy))
      CountBegun(*id, each.reason, each.time, each.nodes);
  }
}

void PolicyCheck::CountUnderWay(PolicyId policy, std::optional<ScaleReason> reason) {
  ++usage_[policy].under_way;
  for (BudgetUsage& budget : usage_[policy].budgets) {
    if (!budget.spec->per && (!reason || budget.spec->reasons.Has(*reason))) ++budget.used;
  }
}

void PolicyCheck::CountBegun(PolicyId policy, ScaleReason reason, absl::Time time, int64_t nodes) {
  for (BudgetUsage& budget : usage_[policy].budgets) {
    if (!budget.spec->per || !budget.spec->reasons.Has(reason) ||
        rules_.now() - time >= *budget.spec->per)
      continue;
    budget.used += nodes;
    const std::pair entry(time, nodes);
    budget.begun.insert(absl::c_upper_bound(budget.begun, entry), entry);
  }
}

std::optional<Hold> PolicyCheck::BudgetHold(PolicyId policy, ScaleReason reason,
                                            int64_t nodes) const {
  std::optional<Hold> longest;
  for (const BudgetUsage& budget : usage_[policy].budgets) {
    int64_t excess = budget.used + nodes - budget.most;
    if (excess <= 0 || !budget.spec->reasons.Has(reason)) continue;
    Hold hold = {Hold::Kind::kBudget,
                 rules_.policies()[policy].spec,
                 reason,
                 absl::InfiniteFuture(),
                 budget.used,
                 budget.most,
                 budget.spec};
    for (const auto& [time, begun] : budget.begun) {
      if ((excess -= begun) > 0) continue;
      hold.until = time + *budget.spec->per;
      break;
    }
    // A step that is under way ends soon, though nobody knows when, so a period says more.
    if (!longest || (budget.spec->per && (!longest->budget->per || hold.until > longest->until)))
      longest = hold;
  }
  return longest;
}

int64_t PolicyCheck::Room(PolicyId policy, ScaleReason reason) const {
  int64_t room = usage_[policy].selected - usage_[policy].under_way;
  for (const BudgetUsage& budget : usage_[policy].budgets) {
    if (budget.spec->reasons.Has(reason)) room = std::min(room, budget.most - budget.used);
  }
  return std::max<int64_t>(room, 0);
}

std::optional<Hold> PolicyCheck::HoldOn(Nodes nodes, ScaleReason reason) const {
  if (usage_.empty()) return std::nullopt;
  std::map<PolicyId, int64_t> counts;
  for (const kube::Node* node : nodes) {
    const std::optional<Hold> hold = rules_.HoldOn(*node, reason);
    if (hold && hold->until > rules_.now() + lookahead_.value_or(absl::ZeroDuration())) return hold;
    for (const PolicyId policy : rules_.PoliciesOf(*node)) {
      if (!usage_[policy].budgets.empty()) ++counts[policy];
    }
  }
  for (const auto& [policy, count] : counts) {
    if (std::optional<Hold> hold = BudgetHold(policy, reason, count)) return hold;
  }
  return std::nullopt;
}

bool PolicyCheck::AdmitsAny(const kube::Node& node, kube::ScaleReasons reasons) const {
  return absl::c_any_of(kube::kDisruptionReasons, [&](ScaleReason reason) {
    return reasons.Has(reason) && !HoldOn({&node}, reason);
  });
}

void PolicyCheck::Take(Nodes nodes, ScaleReason reason) {
  for (const kube::Node* node : nodes) {
    for (const PolicyId policy : rules_.PoliciesOf(*node)) {
      CountUnderWay(policy, reason);
      CountBegun(policy, reason, rules_.now(), 1);
    }
  }
}

}  // namespace plimsoll::autoscaler
