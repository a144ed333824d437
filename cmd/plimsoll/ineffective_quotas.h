// Tells the user of the quotas that cannot bind, on standard error.
#pragma once

#include <vector>

#include "autoscaler/actuation/options.h"
#include "autoscaler/groups/quota_warnings.h"
#include "kube/manifest/loader.h"

namespace plimsoll::cli {

// A warning for each, or a note if it only forbids something.
void ReportIneffective(const std::vector<autoscaler::IneffectiveQuota>& quotas);

// The notes alone, since a Plan has the warnings.
void ReportForbidding(const autoscaler::ClusterState& state);

// Holds every quota of a simulation against every node and group that it has at any time.
void ReportIneffectiveInSimulation(const kube::Manifests& manifests,
                                   const autoscaler::LoopOptions& loop);

}  // namespace plimsoll::cli
