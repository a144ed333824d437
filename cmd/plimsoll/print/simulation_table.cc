#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cmd/plimsoll/print/simulation_summary.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kMostRows = 20;

void ShowFirstRows(Screen& screen, const char* heading, Table table) {
  const size_t rows = table.rows.size();
  if (rows == 0) return;
  if (rows > kMostRows) table.rows.resize(kMostRows);
  screen.Heading(heading);
  screen.Show(std::move(table));
  if (rows > kMostRows) {
    screen.Line(
        {{absl::StrCat("  and ", rows - kMostRows, " more, which --report shows"), Tone::kFaint}});
  }
}

}  // namespace

void ShowSimulation(Screen& screen, const autoscaler::SimulationResult& result) {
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
  ShowFirstRows(screen, "Nodes", GroupTable(result, SummariseGroups(result)));
  ShowFirstRows(screen, "Quotas, the tightest first", UsageTable(SummariseUsage(result)));
}

}  // namespace plimsoll::cli
