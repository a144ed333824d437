#include "autoscaler/actuation/policy_ledger.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/actuation/room_reservation.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

using Begun = InFlight::Begun;

// With no period of its own a start is kept this long, for a budget that is added in mid-roll.
constexpr absl::Duration kKeptAnyway = absl::Hours(24);
// A policy that is gone may be applied again.
constexpr absl::Duration kKeptWithoutPolicy = absl::Hours(31 * 24);
constexpr size_t kMostBegun = 200;

// Returns whether any two starts were of one policy and reason.
bool MergeClosest(std::vector<Begun>& all) {
  std::map<std::pair<std::string_view, kube::ScaleReason>, size_t> last;
  std::optional<std::pair<size_t, size_t>> closest;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto [entry, is_first] = last.try_emplace({all[i].policy, all[i].reason}, i);
    const size_t before = std::exchange(entry->second, i);
    if (!is_first && (!closest || all[i].time - all[before].time <
                                      all[closest->second].time - all[closest->first].time))
      closest = {before, i};
  }
  if (!closest) return false;
  all[closest->second].nodes += all[closest->first].nodes;
  all.erase(all.begin() + static_cast<std::ptrdiff_t>(closest->first));
  return true;
}

}  // namespace

std::vector<std::string> RecordBegun(PlanningSession& session,
                                     const std::vector<std::string>& nodes,
                                     kube::ScaleReason reason, Ledger& ledger) {
  const DisruptionRules& rules = session.rules();
  std::map<std::string, int32_t> counts;
  for (const std::string& node : nodes) {
    for (const DisruptionRules::PolicyId policy : rules.PoliciesOf(*session.FindNode(node)))
      ++counts[rules.policies()[policy].spec->meta.name];
  }
  std::vector<std::string> names;
  for (const auto& [policy, count] : counts) {
    names.push_back(policy);
    const auto same = absl::c_find_if(ledger.begun, [&](const Begun& begun) {
      return begun.time == session.now() && begun.reason == reason && begun.policy == names.back();
    });
    if (same != ledger.begun.end()) {
      same->nodes += count;
    } else {
      ledger.begun.push_back({policy, reason, session.now(), count});
    }
  }
  return names;
}

void TrimBegun(const DisruptionRules& rules, Ledger& ledger) {
  if (ledger.begun.empty()) return;
  std::map<std::string_view, absl::Duration> periods;
  for (const DisruptionRules::Policy& policy : rules.policies()) {
    if (!policy.spec->problem.empty()) continue;  // Its budgets may not have been read.
    absl::Duration& longest = periods[policy.spec->meta.name];
    for (const auto& budget : policy.spec->budgets)
      longest = std::max(longest, budget.per.value_or(longest));
  }
  const bool crowded = ledger.begun.size() > kMostBegun;
  std::erase_if(ledger.begun, [&](const Begun& begun) {
    const absl::Duration period = FindOr(periods, begun.policy, kKeptWithoutPolicy);
    return rules.now() - begun.time >= (crowded ? period : std::max(period, kKeptAnyway));
  });
  absl::c_stable_sort(ledger.begun, [](const Begun& a, const Begun& b) { return a.time < b.time; });
  while (ledger.begun.size() > kMostBegun && MergeClosest(ledger.begun)) {
  }
}

void AddForBudgets(PlanningSession& session, const Ledger& ledger,
                   const std::set<std::string>& dead_nodes, InFlight& in_flight) {
  in_flight.begun = ledger.begun;
  in_flight.uncounted = NodesOfWaitingReplacements(session, ledger);
  in_flight.uncounted.insert(dead_nodes.begin(), dead_nodes.end());
  for (const Ledger::Removal& removal : ledger.removals) {
    if (removal.cleanup || removal.phase == Ledger::Removal::Phase::kDeleted) {
      in_flight.uncounted.insert(removal.node);
    } else if (removal.replacement == 0) {
      in_flight.under_way.push_back({removal.node, removal.reason});
    }
  }
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements) {
    for (const std::string& node : replacement.remove) {
      in_flight.under_way.push_back({node, replacement.reason});
      if (session.FindNode(node) == nullptr)
        in_flight.under_way.back().policies = replacement.policies;
    }
    for (const Ledger::ReplacementRecord::Addition& add : replacement.add)
      in_flight.uncounted.insert(add.nodes.begin(), add.nodes.end());
  }
}

}  // namespace plimsoll::autoscaler
