#include "cmd/plimsoll/print/simulation_summary.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using absl::StrCat;
using autoscaler::SimulationResult;
using Point = SimulationResult::Usage::Point;

constexpr double kSecondsPerHour = 3600;

// How long the entry at `index` held.
template <typename Entry>
int64_t SecondsOf(const std::vector<Entry>& entries, size_t index, absl::Duration duration) {
  const bool last = index + 1 == entries.size();
  return (last ? absl::ToInt64Seconds(duration) : entries[index + 1].seconds) -
         entries[index].seconds;
}

double Tightness(const kube::Quantity& used, const kube::Quantity& limit) {
  if (limit.IsZero()) return used.IsZero() ? 0 : std::numeric_limits<double>::infinity();
  return used.Approximate() / limit.Approximate();
}

UsageSummary Summarise(const SimulationResult::Usage& usage, absl::Duration duration) {
  UsageSummary summary{.usage = &usage};
  for (size_t i = 0; i < usage.points.size(); ++i) {
    const Point& point = usage.points[i];
    const std::optional<kube::Quantity>& limit = point.soft ? point.soft : point.hard;
    if (!limit) continue;
    if (point.used >= summary.peak.used) summary.peak = point;
    summary.tightness = std::max(summary.tightness, Tightness(point.used, *limit));
    const int64_t seconds = SecondsOf(usage.points, i, duration);
    if (point.used >= *limit) summary.seconds_full += seconds;
    if (point.soft && point.used > *point.soft) summary.seconds_over_soft += seconds;
    if (point.hard && point.used > *point.hard) summary.seconds_over_hard += seconds;
  }
  return summary;
}

Figure Cost(const SimulationResult& result) {
  if (!result.all_priced && result.cost == 0) return {"Cost", {"unknown"}, "groups have no price"};
  const double hours = absl::ToDoubleHours(result.duration);
  return {"Cost",
          {absl::StrFormat("%.2f", result.cost)},
          absl::StrFormat("%.3f an hour%s", hours > 0 ? result.cost / hours : 0,
                          result.all_priced ? "" : ", without the groups that have no price")};
}

}  // namespace

std::vector<Figure> Figures(const SimulationResult& result) {
  int64_t most_pending = 0;
  for (const SimulationResult::Moment& moment : result.timeline) {
    most_pending = std::max(most_pending, moment.pending);
  }
  return {
      Cost(result),
      {"Nodes added", {StrCat(result.nodes_added)}},
      {"Nodes removed", {StrCat(result.nodes_removed)}},
      {"Evictions", {StrCat(result.evictions)}},
      {"Longest pod wait",
       {Span(result.wait_max_seconds)},
       StrCat("p50 ", Span(result.wait_p50_seconds), ", p99 ", Span(result.wait_p99_seconds))},
      {"Pending at the end",
       {StrCat(result.pending_at_end), result.pending_at_end > 0 ? Tone::kBad : Tone::kPlain},
       StrCat(most_pending, " at the peak")},
  };
}

std::string DescribeFaults(const SimulationResult::Faults& faults) {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : {std::pair{faults.failed_call, "failed call"},
                                    {faults.lost_answer, "lost answer"},
                                    {faults.late_effect, "late effect"},
                                    {faults.error_after_effect, "false error"},
                                    {faults.failed_boot, "failed boot"},
                                    {faults.odd_variant, "odd variant"},
                                    {faults.restart, "restart"}}) {
    if (count > 0) parts.push_back(Count(count, noun));
  }
  return absl::StrJoin(parts, ", ");
}

std::vector<GroupSummary> SummariseGroups(const SimulationResult& result) {
  std::vector<GroupSummary> groups(result.groups.size());
  for (size_t i = 0; i < result.timeline.size(); ++i) {
    const auto seconds = static_cast<double>(SecondsOf(result.timeline, i, result.duration));
    for (size_t index = 0; index < groups.size(); ++index) {
      const int32_t count = result.timeline[i].instances[index];
      GroupSummary& group = groups[index];
      if (i == 0) group = {.index = index, .start = count};
      group.peak = std::max(group.peak, count);
      group.end = count;
      group.node_hours += count * seconds / kSecondsPerHour;
      group.cost += result.timeline[i].group_prices[index] * seconds / kSecondsPerHour;
    }
  }
  std::erase_if(groups, [](const GroupSummary& group) { return group.peak == 0; });
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& a, const auto& b) { return a.node_hours > b.node_hours; });
  return groups;
}

Table GroupTable(const SimulationResult& result, const std::vector<GroupSummary>& groups) {
  Table table{
      .columns = {
          {"NODE GROUP"}, {"START", true}, {"PEAK", true}, {"END", true}, {"NODE-HOURS", true}}};
  for (const GroupSummary& group : groups) {
    table.rows.push_back({{result.groups[group.index]},
                          {StrCat(group.start)},
                          {StrCat(group.peak)},
                          {StrCat(group.end)},
                          {absl::StrFormat("%.1f", group.node_hours)}});
    if (result.cost > 0) table.rows.back().push_back({absl::StrFormat("%.2f", group.cost)});
  }
  if (result.cost > 0) table.columns.push_back({"COST", true});
  return table;
}

std::vector<UsageSummary> SummariseUsage(const SimulationResult& result) {
  std::vector<UsageSummary> summaries;
  for (const SimulationResult::Usage& usage : result.usage) {
    summaries.push_back(Summarise(usage, result.duration));
  }
  std::stable_sort(summaries.begin(), summaries.end(), [](const auto& a, const auto& b) {
    return std::tie(a.seconds_over_hard, a.tightness, a.seconds_full) >
           std::tie(b.seconds_over_hard, b.tightness, b.seconds_full);
  });
  return summaries;
}

Table UsageTable(const std::vector<UsageSummary>& summaries) {
  Table table{
      .columns = {
          {"QUOTA"}, {"RESOURCE"}, {"PEAK", true}, {"SOFT", true}, {"HARD", true}, {"STATE"}}};
  for (const UsageSummary& summary : summaries) {
    const std::string& resource = summary.usage->resource;
    table.rows.push_back({{summary.usage->quota},
                          {resource},
                          {Readable(resource, summary.peak.used)},
                          {Readable(resource, summary.peak.soft)},
                          {Readable(resource, summary.peak.hard)},
                          Standing(summary)});
  }
  return table;
}

std::vector<std::pair<const SimulationResult::Usage*, double>> CostsByQuota(
    const SimulationResult& result) {
  std::vector<std::pair<const SimulationResult::Usage*, double>> costs;
  for (const SimulationResult::Usage& usage : result.spend) {
    double cost = 0;
    for (size_t i = 0; i < usage.points.size(); ++i)
      cost += usage.points[i].used.Approximate() *
              static_cast<double>(SecondsOf(usage.points, i, result.duration)) / kSecondsPerHour;
    if (cost > 0) costs.emplace_back(&usage, cost);
  }
  std::stable_sort(costs.begin(), costs.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return costs;
}

Table WaitTable(const SimulationResult& result) {
  std::vector<SimulationResult::WorkloadWaits> waits = result.waits;
  std::stable_sort(waits.begin(), waits.end(),
                   [](const auto& a, const auto& b) { return a.max_seconds > b.max_seconds; });
  Table table{.columns = {{"WORKLOAD"},
                          {"PODS", true},
                          {"P50", true},
                          {"P99", true},
                          {"LONGEST", true},
                          {"STILL PENDING", true}}};
  for (const SimulationResult::WorkloadWaits& each : waits) {
    table.rows.push_back({{each.workload},
                          {StrCat(each.pods)},
                          {Span(each.p50_seconds)},
                          {Span(each.p99_seconds)},
                          {Span(each.max_seconds)},
                          {StrCat(each.pending_at_end)}});
  }
  return table;
}

Cell Standing(const UsageSummary& summary) {
  if (summary.seconds_over_hard > 0) {
    return {"over the hard limit for " + Span(summary.seconds_over_hard), Tone::kBad};
  }
  if (summary.seconds_over_soft > 0) {
    return {"over the soft limit for " + Span(summary.seconds_over_soft), Tone::kCaution};
  }
  if (summary.seconds_full > 0) return {"full for " + Span(summary.seconds_full), Tone::kCaution};
  return {};
}

}  // namespace plimsoll::cli
