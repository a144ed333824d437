// What the ledger holds for the budgets of DisruptionPolicies.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/ledger.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Notes that the nodes' disruption begins now. Returns the names of the policies that select any.
std::vector<std::string> RecordBegun(PlanningSession& session,
                                     const std::vector<std::string>& nodes,
                                     kube::ScaleReason reason, Ledger& ledger);

// Drops what no budget counts any longer. Past a bound on the rest, starts that are close together
// are merged into the later one, so that a budget only ever frees later for it.
void TrimBegun(const DisruptionRules& rules, Ledger& ledger);

// Sets the fields of `in_flight` that budgets read. `dead_nodes` have outlived their machines.
void AddForBudgets(PlanningSession& session, const Ledger& ledger,
                   const std::set<std::string>& dead_nodes, InFlight& in_flight);

}  // namespace plimsoll::autoscaler
