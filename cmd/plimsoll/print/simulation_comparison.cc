// Two simulations side by side.
#include <array>
#include <cmath>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cmd/plimsoll/print/simulation_summary.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using autoscaler::SimulationResult;
using Pair = std::array<double, 2>;
using Format = std::string (*)(double);

std::string Money(double amount) { return absl::StrFormat("%.2f", amount); }
std::string Number(double count) { return absl::StrFormat("%.0f", count); }
std::string Seconds(double seconds) { return Span(std::llround(seconds)); }

Row Compare(std::string name, Pair values, Format format) {
  const double more = values[1] - values[0];
  const bool same = format(values[0]) == format(values[1]);
  return {{std::move(name)},
          {format(values[0])},
          {format(values[1])},
          {same ? "" : absl::StrCat(more > 0 ? "+" : "-", format(std::abs(more))),
           more > 0 ? Tone::kCaution : Tone::kGood}};
}

}  // namespace

Table ComparisonTable(const SimulationResult& base, const SimulationResult& compared) {
  Table table{.columns = {{""}, {"AS GIVEN", true}, {"COMPARED", true}, {"CHANGE", true}}};
  const auto add = [&](const char* name, auto SimulationResult::*figure, Format format) {
    table.rows.push_back(Compare(
        name, {static_cast<double>(base.*figure), static_cast<double>(compared.*figure)}, format));
  };
  if (base.cost > 0 || compared.cost > 0) add("Cost", &SimulationResult::cost, Money);
  add("Nodes added", &SimulationResult::nodes_added, Number);
  add("Nodes removed", &SimulationResult::nodes_removed, Number);
  add("Evictions", &SimulationResult::evictions, Number);
  add("Longest pod wait", &SimulationResult::wait_max_seconds, Seconds);
  add("Pending at the end", &SimulationResult::pending_at_end, Number);

  std::map<std::string, Pair> costs;
  std::map<std::string, int> runs_with_quota;
  std::map<std::string, Pair> waits;
  for (size_t run = 0; run < 2; ++run) {
    const SimulationResult& result = run == 0 ? base : compared;
    for (const GroupSummary& group : SummariseGroups(result))
      costs["Cost of group " + result.groups[group.index]][run] = group.cost;
    for (const SimulationResult::Usage& usage : result.spend) ++runs_with_quota[usage.quota];
    for (const SimulationResult::WorkloadWaits& each : result.waits)
      waits["Longest wait of " + each.workload][run] = static_cast<double>(each.max_seconds);
  }
  for (size_t run = 0; run < 2; ++run) {
    for (const auto& [usage, cost] : CostsByQuota(run == 0 ? base : compared)) {
      if (runs_with_quota[usage->quota] == 2) costs["Cost under quota " + usage->quota][run] = cost;
    }
  }
  for (const auto& [figures, format] : {std::pair(&costs, &Money), {&waits, &Seconds}}) {
    for (const auto& [name, values] : *figures) {
      if (Row row = Compare(name, values, format); !row.back().text.empty())
        table.rows.push_back(std::move(row));
    }
  }
  return table;
}

}  // namespace plimsoll::cli
