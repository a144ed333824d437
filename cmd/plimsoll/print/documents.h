// What -o json and -o yaml print. Each writes fields of the document's own map.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/actuation/apply_report.h"
#include "autoscaler/simulation/simulate.h"
#include "cmd/plimsoll/explain_target.h"
#include "cmd/plimsoll/print/document_writer.h"
#include "cmd/plimsoll/what_if/difference.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::cli {

struct Timings {
  absl::Duration load;
  absl::Duration decide;
};

void WriteKind(DocumentWriter& out, const char* kind);
void WriteQuotas(DocumentWriter& out, const std::vector<kube::CapacityQuota>& quotas);
void WritePlan(DocumentWriter& out, const autoscaler::Plan& plan,
               const autoscaler::ClusterState& state, const Difference& difference,
               const Timings& timings);
void WriteApplied(DocumentWriter& out, const autoscaler::ApplyReport& report);
void WriteExplanation(DocumentWriter& out, const ExplainTarget& target,
                      const autoscaler::PodExplanation& explanation);
void WriteNodeExplanation(DocumentWriter& out, const std::string& node,
                          const autoscaler::NodeExplanation& explanation);
void WriteSimulation(DocumentWriter& out, const autoscaler::SimulationResult& result);
void WriteResources(DocumentWriter& out, const char* key, const kube::ResourceList& resources);

}  // namespace plimsoll::cli
