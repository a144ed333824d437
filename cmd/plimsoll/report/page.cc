#include "cmd/plimsoll/report/page.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "absl/strings/str_cat.h"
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
      return std::ldexp(static_cast<double>(amount->Value()),
                        kube::IsMeasuredInBytes(usage.resource) ? -30 : 0);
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
  return DrawChart({.title = StrCat(usage.quota, ": ", usage.resource),
                    .note = note,
                    .unit = bytes ? "GiB" : (usage.resource == "cpu" ? "cores" : usage.resource),
                    .seconds = seconds,
                    .whole = !bytes,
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

std::string NodeChart(const SimulationResult& result, const std::vector<GroupSummary>& groups) {
  // Every layer is read at the same moments, so that the stack is one that really was.
  const std::vector<const Moment*> peaks =
      Peaks(result.timeline, Seconds(result), kChartColumns, AllNodes);
  Chart chart{
      .title = "Nodes by group", .unit = "nodes", .seconds = Seconds(result), .stacked = true};
  const auto add = [&](const std::string& label, size_t from, size_t to) {
    chart.series.push_back(
        {label, StrCat("layer c", from), Values(peaks, [&](const Moment& moment) {
           double nodes = 0;
           for (size_t i = from; i < to; ++i) nodes += moment.instances[groups[i].index];
           return nodes;
         })});
  };
  for (size_t i = 0; i < std::min(groups.size(), kGroupColours); ++i)
    add(result.groups[groups[i].index], i, i + 1);
  if (groups.size() > kGroupColours) {
    add(Count(static_cast<int64_t>(groups.size() - kGroupColours), "other group"), kGroupColours,
        groups.size());
  }
  int64_t peak = 0;
  for (const Moment& moment : result.timeline) peak = std::max(peak, AllNodes(moment));
  chart.note = {StrCat("peak ", peak)};
  return DrawChart(chart);
}

std::string PendingChart(const SimulationResult& result) {
  const auto pending = [](const Moment& moment) { return static_cast<double>(moment.pending); };
  return DrawChart({.title = "Pending pods",
                    .unit = "pods",
                    .seconds = Seconds(result),
                    .series = {{"pods with no node", "area pending",
                                PeakValues(result, kChartColumns, pending)}}});
}

std::string CostChart(const SimulationResult& result) {
  const auto price = [](const Moment& moment) { return moment.price_per_hour; };
  return DrawChart(
      {.title = "Cost",
       .unit = "an hour",
       .seconds = Seconds(result),
       .whole = false,
       .series = {{result.all_priced ? "price of all nodes" : "price of the nodes that have one",
                   "area cost", PeakValues(result, kChartColumns, price)}}});
}

std::string Cluster(const SimulationResult& result) {
  const std::vector<GroupSummary> groups = SummariseGroups(result);
  std::vector<std::string> sparklines;
  for (const GroupSummary& group : groups) {
    const auto nodes = [&group](const Moment& moment) { return moment.instances[group.index]; };
    sparklines.push_back(
        DrawSparkline({{"", "area", PeakValues(result, kSparklineColumns, nodes)}}));
  }
  return StrCat("<h2>Nodes, pods and cost</h2><div class=charts>\n", NodeChart(result, groups),
                PendingChart(result), CostChart(result),
                HtmlTable(GroupTable(result, groups), sparklines), "</div>\n");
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

}  // namespace

std::string ReportPage(const SimulationResult& result, const std::vector<std::string>& flags) {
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
  StrAppend(&html, Summary(result), Quotas(result), Cluster(result), "<h2>Decisions</h2>",
            DecisionList(result.decisions), "</body></html>\n");
  return html;
}

}  // namespace plimsoll::cli
