// What -o table prints.
#pragma once

#include <string>
#include <vector>

#include "autoscaler/actuation/apply_report.h"
#include "autoscaler/simulation/simulate.h"
#include "cloudprovider/check/report.h"
#include "cmd/plimsoll/explain_target.h"
#include "cmd/plimsoll/print/screen.h"
#include "cmd/plimsoll/what_if/difference.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::cli {

void ShowQuotas(Screen& screen, const std::vector<kube::CapacityQuota>& quotas);
void ShowPlan(Screen& screen, const autoscaler::Plan& plan, const autoscaler::ClusterState& state,
              const Difference& difference);
void ShowDifference(Screen& screen, const autoscaler::Plan& plan, const Difference& difference);
void ShowLeftOut(Screen& screen, const std::vector<autoscaler::LeftOut>& left_out);
void ShowStillPending(Screen& screen, const autoscaler::Plan& plan,
                      const std::vector<kube::Pod>& pods);
void ShowRemovals(Screen& screen, const autoscaler::Plan& plan,
                  const autoscaler::ClusterState& state);
void ShowNodeExplanation(Screen& screen, const std::string& node,
                         const autoscaler::NodeExplanation& explanation);
void ShowSimulation(Screen& screen, const autoscaler::SimulationResult& result,
                    const std::optional<autoscaler::SimulationResult>& compared);
void ShowApplied(Screen& screen, const autoscaler::ApplyReport& report);
void ShowExplanation(Screen& screen, const ExplainTarget& target,
                     const autoscaler::PodExplanation& explanation);
void ShowCheck(Screen& screen, const std::string& address,
               const cloudprovider::check::Report& report);

}  // namespace plimsoll::cli
