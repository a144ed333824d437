// What -o json and -o yaml print. Each adds members to the document's own object.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/actuation/apply_report.h"
#include "autoscaler/simulation/simulate.h"
#include "cloudprovider/check/report.h"
#include "cmd/plimsoll/explain_target.h"
#include "cmd/plimsoll/print/document_printer.h"
#include "cmd/plimsoll/what_if/difference.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::cli {

struct Timings {
  absl::Duration load;
  absl::Duration decide;
};

void PrintQuotas(DocumentPrinter& out, const std::vector<kube::CapacityQuota>& quotas);
void PrintPlan(DocumentPrinter& out, const autoscaler::Plan& plan,
               const autoscaler::ClusterState& state, const Difference& difference,
               const Timings& timings);
void PrintApplied(DocumentPrinter& out, const autoscaler::ApplyReport& report);
void PrintExplanation(DocumentPrinter& out, const ExplainTarget& target,
                      const autoscaler::PodExplanation& explanation);
void PrintNodeExplanation(DocumentPrinter& out, const std::string& node,
                          const autoscaler::NodeExplanation& explanation);
void PrintSimulation(DocumentPrinter& out, const autoscaler::SimulationResult& result,
                     const std::optional<autoscaler::SimulationResult>& compared);
void PrintCheck(DocumentPrinter& out, const std::string& address,
                const cloudprovider::check::Report& report);

}  // namespace plimsoll::cli
