#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cmd/plimsoll/print/simulation_summary.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {

void ShowSimulation(Screen& screen, const autoscaler::SimulationResult& result,
                    const std::optional<autoscaler::SimulationResult>& compared) {
  screen.Heading(absl::StrCat("Simulated ", Span(absl::ToInt64Seconds(result.duration)), " of ",
                              result.scenario.empty() ? "the cluster as given" : result.scenario));
  Table figures{.columns = {{""}, {"", true}, {""}}};
  for (const Figure& figure : Figures(result)) {
    figures.rows.push_back({{figure.name}, figure.value, {figure.detail, Tone::kFaint}});
  }
  screen.Show(std::move(figures));
  if (const std::string faults = DescribeFaults(result.faults); !faults.empty()) {
    screen.Heading("Faults");
    screen.Line({{"  " + faults}});
  }
  const auto show = [&screen](const char* heading, Table table) {
    if (table.rows.empty()) return;
    screen.Heading(heading);
    screen.ShowFirstRows(std::move(table), "--report shows");
  };
  show("Nodes", GroupTable(result, SummariseGroups(result)));
  show("Quotas, the tightest first", UsageTable(SummariseUsage(result)));
  if (compared) show("With --compare", ComparisonTable(result, *compared));
}

}  // namespace plimsoll::cli
