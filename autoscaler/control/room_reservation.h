#pragma once

#include <set>
#include <string>

#include "autoscaler/actuation/ledger.h"
#include "autoscaler/control/cluster.h"
#include "autoscaler/control/displaced_pods.h"
#include "autoscaler/control/turn.h"

namespace plimsoll::autoscaler {

// The old and new nodes of all steps, which no other replacement may take for its own.
std::set<std::string> NodesInLedger(const Ledger& ledger);

// The nodes that have come for replacements whose drains have yet to begin, or that drained first.
std::set<std::string> NodesOfWaitingReplacements(Turn& turn, const Ledger& ledger);

// Keeps a replacement's new node for the pods that it was bought for, while a limit keeps others
// pending that would take it first. The node is cordoned as it starts, which DaemonSets tolerate.
// Once the evicted pods are back they are nominated to it, and it is uncordoned.
void ReserveRoom(Turn& turn, const Ledger& ledger, const DisplacedPods& displaced,
                 Cluster& cluster);

}  // namespace plimsoll::autoscaler
