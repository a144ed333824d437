#include "cmd/plimsoll/report/page.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cmd/plimsoll/print/simulation_summary.h"
#include "cmd/plimsoll/report/chart.h"
#include "cmd/plimsoll/report/decisions.h"
#include "cmd/plimsoll/report/html.h"
#include "cmd/terminal/text.h"
#include "kube/well_known.h"

namespace plimsoll::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;
using autoscaler::SimulationResult;
using Moment = SimulationResult::Moment;
using Point = SimulationResult::Usage::Point;

constexpr size_t kGroupColours = 7;  // The style sheet has these, and one for all other groups.
constexpr int64_t kMostRows = 200;
constexpr size_t kOpenQuotaCharts = 4;
constexpr size_t kQuotaCharts = 40;  // The rest have a sparkline in the table.

int64_t Seconds(const SimulationResult& result) { return absl::ToInt64Seconds(result.duration); }

template <typename Entry, typename Read>
std::vector<std::optional<double>> Values(const std::vector<const Entry*>& entries, Read read) {
  std::vector<std::optional<double>> values;
  for (const Entry* entry : entries) {
    values.push_back(entry == nullptr ? std::nullopt : std::optional<double>(read(*entry)));
  }
  return values;
}

template <typename Read>
std::vector<std::optional<double>> PeakValues(const SimulationResult& result, int columns,
                                              Read read) {
  return Values(Peaks(result.timeline, Seconds(result), columns, read), read);
}

std::vector<Series> UsageSeries(const SimulationResult::Usage& usage, int64_t seconds,
                                int columns) {
  const std::vector<const Point*> peaks =
      Peaks(usage.points, seconds, columns, [](const Point& point) { return point.used; });
  const auto amounts = [&](auto field) {
    return Values(peaks, [&](const Point& point) -> std::optional<double> {
      const std::optional<kube::Quantity> amount = point.*field;
      if (!amount) return std::nullopt;
      return std::ldexp(amount->Approximate(), kube::IsMeasuredInBytes(usage.resource) ? -30 : 0);
    });
  };
  std::vector<Series> all = {
      {"used, with booting and draining nodes", "area", amounts(&Point::used)},
      {"hard limit", "hard", amounts(&Point::hard), false},
      {"soft limit", "soft", amounts(&Point::soft), false}};
  std::erase_if(all, [](const Series& series) {
    return std::none_of(series.values.begin(), series.values.end(),
                        [](const auto& value) { return value.has_value(); });
  });
  return all;
}

std::string UsageChart(const UsageSummary& summary, int64_t seconds) {
  const SimulationResult::Usage& usage = *summary.usage;
  Cell note = Standing(summary);
  note.text = StrCat("peak ", Readable(usage.resource, summary.peak.used),
                     note.text.empty() ? "" : ", ", note.text);
  const bool bytes = kube::IsMeasuredInBytes(usage.resource);
  const bool price = usage.resource == kube::kPricePerHour;
  return DrawChart({.title = StrCat(usage.quota, ": ", usage.resource),
                    .note = note,
                    .unit = bytes                     ? "GiB"
                            : price                   ? "an hour"
                            : usage.resource == "cpu" ? "cores"
                                                      : usage.resource,
                    .seconds = seconds,
                    .whole = !bytes && !price,
                    .series = UsageSeries(usage, seconds, kChartColumns)});
}

std::string Quotas(const SimulationResult& result) {
  const std::vector<UsageSummary> summaries = SummariseUsage(result);
  if (summaries.empty()) return "";
  std::string open;
  std::string folded;
  std::vector<std::string> sparklines;
  for (size_t i = 0; i < summaries.size(); ++i) {
    if (i < kQuotaCharts)
      (i < kOpenQuotaCharts ? open : folded) += UsageChart(summaries[i], Seconds(result));
    sparklines.push_back(
        DrawSparkline(UsageSeries(*summaries[i].usage, Seconds(result), kSparklineColumns)));
  }
  const std::string table = HtmlTable(UsageTable(summaries), sparklines);
  std::string html = StrCat("<h2>Quotas, the tightest first</h2><div class=charts>\n", open);
  // An odd chart leaves room beside it.
  if (summaries.size() < kOpenQuotaCharts && summaries.size() % 2 == 1)
    return StrCat(html, table, "</div>\n");
  html += "</div>\n";
  if (!folded.empty()) {
    const size_t more = std::min(summaries.size(), kQuotaCharts) - kOpenQuotaCharts;
    html += Folded(Count(static_cast<int64_t>(more), "more chart"),
                   StrCat("<div class=charts>\n", folded, "</div>"));
  }
  return html + Folded(StrCat("Every quota and resource (", summaries.size(), ")"), table);
}

int64_t AllNodes(const Moment& moment) {
  return std::accumulate(moment.instances.begin(), moment.instances.end(), int64_t{0});
}

// The names of the groups that have a colour of their own, in order.
std::vector<std::string> GroupsToColour(const std::vector<const SimulationResult*>& runs) {
  std::vector<std::string> names;
  for (const SimulationResult* run : runs) {
    for (const GroupSummary& group : SummariseGroups(*run)) {
      const std::string& name = run->groups[group.index];
      if (names.size() < kGroupColours && !absl::c_linear_search(names, name))
        names.push_back(name);
    }
  }
  return names;
}

// Every layer is read at the same moments, so that the stack is one that really was.
template <typename Amount, typename Total>
std::vector<Series> GroupLayers(const SimulationResult& result,
                                const std::vector<std::string>& coloured,
                                std::vector<Amount> Moment::*amounts, Total total) {
  const std::vector<const Moment*> peaks =
      Peaks(result.timeline, Seconds(result), kChartColumns, total);
  std::vector<std::vector<size_t>> layers(coloured.size() + 1);
  for (const GroupSummary& group : SummariseGroups(result))
    layers[absl::c_find(coloured, result.groups[group.index]) - coloured.begin()].push_back(
        group.index);
  std::vector<Series> series;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].empty()) continue;
    series.push_back(
        {i < coloured.size() ? coloured[i] : Count(std::ssize(layers[i]), "other group"),
         StrCat("layer c", i), Values(peaks, [&](const Moment& moment) {
           double sum = 0;
           for (const size_t group : layers[i]) sum += (moment.*amounts)[group];
           return sum;
         })});
  }
  return series;
}

// Nodes, pending pods and cost.
std::vector<Chart> ClusterCharts(const SimulationResult& result,
                                 const std::vector<std::string>& coloured) {
  int64_t peak = 0;
  for (const Moment& moment : result.timeline) peak = std::max(peak, AllNodes(moment));
  const auto pending = [](const Moment& moment) { return static_cast<double>(moment.pending); };
  const auto price = [](const Moment& moment) { return moment.price_per_hour; };
  return {{.title = "Nodes by group",
           .note = {StrCat("peak ", peak)},
           .unit = "nodes",
           .seconds = Seconds(result),
           .stacked = true,
           .series = GroupLayers(result, coloured, &Moment::instances, AllNodes)},
          {.title = "Pending pods",
           .unit = "pods",
           .seconds = Seconds(result),
           .series = {{"pods with no node", "area pending",
                       PeakValues(result, kChartColumns, pending)}}},
          {.title = "Cost by group",
           .note = {result.all_priced ? absl::StrFormat("%.2f in all", result.cost)
                                      : "of the nodes that have a price"},
           .unit = "an hour",
           .seconds = Seconds(result),
           .whole = false,
           .stacked = true,
           .series = GroupLayers(result, coloured, &Moment::group_prices, price)}};
}

std::string Cluster(const SimulationResult& result) {
  const std::vector<GroupSummary> groups = SummariseGroups(result);
  std::vector<std::string> sparklines;
  for (const GroupSummary& group : groups) {
    const auto nodes = [&group](const Moment& moment) { return moment.instances[group.index]; };
    sparklines.push_back(
        DrawSparkline({{"", "area", PeakValues(result, kSparklineColumns, nodes)}}));
  }
  std::string html = "<h2>Nodes, pods and cost</h2><div class=charts>\n";
  for (const Chart& chart : ClusterCharts(result, GroupsToColour({&result})))
    html += DrawChart(chart);
  return StrCat(html, HtmlTable(GroupTable(result, groups), sparklines), "</div>\n");
}

// Quotas may overlap, so they are lines and not a stack.
std::string CostByQuota(const SimulationResult& result) {
  const auto costs = CostsByQuota(result);
  if (costs.empty()) return "";
  Chart chart = {.title = "Cost by quota",
                 .note = {costs.size() > kGroupColours ? "the dearest" : ""},
                 .unit = "an hour",
                 .seconds = Seconds(result),
                 .whole = false};
  Table table{.columns = {{"QUOTA"}, {"COST", true}}};
  std::vector<std::string> sparklines;
  for (const auto& [usage, cost] : costs) {
    if (chart.series.size() < kGroupColours) {
      chart.series.push_back({usage->quota, StrCat("c", chart.series.size()),
                              UsageSeries(*usage, Seconds(result), kChartColumns).front().values,
                              false});
    }
    table.rows.push_back({{usage->quota}, {absl::StrFormat("%.2f", cost)}});
    sparklines.push_back(DrawSparkline(UsageSeries(*usage, Seconds(result), kSparklineColumns)));
  }
  return StrCat("<h2>Cost by quota</h2><div class=charts>\n", DrawChart(chart),
                HtmlTable(table, sparklines), "</div>\n");
}

std::string FirstRows(Table table) {
  const int64_t more = std::ssize(table.rows) - kMostRows;
  if (more > 0) table.rows.resize(kMostRows);
  return HtmlTable(table, {}) +
         (more > 0 ? Element("p", {StrCat("And ", more, " more."), Tone::kFaint}) : "");
}

std::string Waits(const SimulationResult& result) {
  return result.waits.empty()
             ? ""
             : "<h2>Waits by workload, the longest first</h2>" + FirstRows(WaitTable(result));
}

std::string SideBySide(const SimulationResult& base, const SimulationResult& compared) {
  const std::vector<std::string> coloured = GroupsToColour({&base, &compared});
  std::vector<Chart> left = ClusterCharts(base, coloured);
  std::vector<Chart> right = ClusterCharts(compared, coloured);
  std::string html =
      StrCat(FirstRows(ComparisonTable(base, compared)), "<h2>Side by side</h2><div class=pair>\n");
  for (size_t i = 0; i < left.size(); ++i) {
    left[i].least_top = right[i].least_top = std::max(TopOf(left[i]), TopOf(right[i]));
    left[i].title += ", as given";
    right[i].title += ", compared";
    StrAppend(&html, DrawChart(left[i]), DrawChart(right[i]));
  }
  return html + "</div>\n";
}

std::string Summary(const SimulationResult& result) {
  std::string html = "<div class=figures>";
  for (const Figure& figure : Figures(result)) {
    StrAppend(&html, "<div class=card>", Element("span", {figure.name}), Element("b", figure.value),
              Element("small", {figure.detail}), "</div>");
  }
  html += "</div>\n";
  const std::string faults = DescribeFaults(result.faults);
  if (!faults.empty()) html += Element("p", {"Faults: " + faults});
  for (const std::string& warning : result.warnings)
    html += Element("p", {"Warning: " + warning, Tone::kCaution});
  return html;
}

std::string WholeRun(const SimulationResult& result, const char* switch_id) {
  return StrCat(Summary(result), Quotas(result), Cluster(result), CostByQuota(result),
                Waits(result), "<h2>Decisions</h2>", DecisionList(result.decisions, switch_id));
}

}  // namespace

std::string ReportPage(const SimulationResult& result, const std::vector<std::string>& flags,
                       const SimulationResult* compared, const std::vector<std::string>& added) {
  const std::string name = result.scenario.empty() ? "The cluster as given" : result.scenario;
  std::string html =
      "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<meta name=viewport content='width=device-width, initial-scale=1'>\n";
  StrAppend(
      &html, Element("title", {name + " · Plimsoll simulation"}), "\n<style>", kStyleSheet,
      "</style></head><body>\n<header>", Element("h1", {name}),
      Element("span", {StrCat(Span(Seconds(result)), " simulated by Plimsoll"), Tone::kFaint}),
      flags.empty() ? "" : Element("code", {absl::StrJoin(flags, " ")}), "</header>\n");
  if (compared == nullptr) return StrCat(html, WholeRun(result, "warnings"), "</body></html>\n");
  return StrCat(html,
                Element("h2", {"As given, and compared with " + absl::StrJoin(added, ", ") +
                               " laid over it"}),
                SideBySide(result, *compared),
                Folded("The run as given, in full", WholeRun(result, "warnings")),
                Folded("The compared run, in full", WholeRun(*compared, "compared-warnings")),
                "</body></html>\n");
}

}  // namespace plimsoll::cli
