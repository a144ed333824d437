// What a simulation comes to, in the terms that the table and the report share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "autoscaler/simulation/simulate.h"
#include "cmd/plimsoll/print/screen.h"

namespace plimsoll::cli {

struct Figure {
  std::string name;
  Cell value;
  std::string detail;
};

struct GroupSummary {
  size_t index = 0;  // In SimulationResult::groups.
  int32_t start = 0;
  int32_t peak = 0;
  int32_t end = 0;
  double node_hours = 0;
  double cost = 0;
};

// "The limit" is the lowest one in force at the time.
struct UsageSummary {
  const autoscaler::SimulationResult::Usage* usage = nullptr;
  autoscaler::SimulationResult::Usage::Point peak;
  double tightness = 0;      // The greatest share of the limit that was used.
  int64_t seconds_full = 0;  // At or above the limit.
  int64_t seconds_over_soft = 0;
  int64_t seconds_over_hard = 0;
};

// Cost, nodes, evictions, waits and pending pods.
std::vector<Figure> Figures(const autoscaler::SimulationResult& result);

// Such as "3 failed calls, 1 restart". Empty if there was none.
std::string DescribeFaults(const autoscaler::SimulationResult::Faults& faults);

// The groups that ever had a node, the most used first.
std::vector<GroupSummary> SummariseGroups(const autoscaler::SimulationResult& result);
Table GroupTable(const autoscaler::SimulationResult& result,
                 const std::vector<GroupSummary>& groups);

// The tightest first. They point into `result`.
std::vector<UsageSummary> SummariseUsage(const autoscaler::SimulationResult& result);
Table UsageTable(const std::vector<UsageSummary>& summaries);

// What each quota's nodes cost over the run, the dearest first. They point into `result`.
std::vector<std::pair<const autoscaler::SimulationResult::Usage*, double>> CostsByQuota(
    const autoscaler::SimulationResult& result);

// The workloads whose pods waited longest first.
Table WaitTable(const autoscaler::SimulationResult& result);

// The figures of two runs side by side, then each group, quota and workload in which they differ.
Table ComparisonTable(const autoscaler::SimulationResult& base,
                      const autoscaler::SimulationResult& compared);

// Such as "full for 2h". Empty if usage stayed below the limits.
Cell Standing(const UsageSummary& summary);

}  // namespace plimsoll::cli
