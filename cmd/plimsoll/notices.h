// Tells the user of what was guessed, or has no effect.
#pragma once

#include <string>
#include <vector>

#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"

namespace plimsoll::cli {

// For groups that came from pool labels. Writes a note.
void ReportGuessedGroups(const std::vector<autoscaler::NodeGroup>& groups);

// One for each type of --gpu-total that no node or template has.
std::vector<std::string> IdleGpuTotalWarnings(const autoscaler::ClusterState& state,
                                              const quota::Totals& totals);

}  // namespace plimsoll::cli
