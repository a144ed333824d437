#pragma once

#include <set>
#include <string>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/displaced_pods.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// The old and new nodes of all steps, which no other replacement may take for its own.
std::set<std::string> NodesInLedger(const Ledger& ledger);

// Whether a member of the addition's group came after it was asked for.
bool CameFor(const kube::Node& node, const Ledger::ReplacementRecord& replacement,
             const Ledger::ReplacementRecord::Addition& add);

// The selector by which a roll's new node is itself due, or null.
const kube::Selector* StillMatches(PlanningSession& session, const kube::Node& node,
                                   const Ledger::ReplacementRecord& replacement);

// The nodes that have come for replacements whose drains have yet to begin, or that drained first.
std::set<std::string> NodesOfWaitingReplacements(PlanningSession& session, const Ledger& ledger);

// Keeps a replacement's new node for the pods that it was bought for, while a limit keeps others
// pending that would take it first. The node is cordoned as it starts, which DaemonSets tolerate.
// Once the evicted pods are back they are nominated to it, and it is uncordoned.
void ReserveRoom(PlanningSession& session, const Ledger& ledger, const DisplacedPods& displaced,
                 Cluster& cluster);

}  // namespace plimsoll::autoscaler
