// What a plan changes in all, and what it leaves out.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cmd/plimsoll/print/prices.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

Row PriceRow(std::string name, Change<double> price) {
  const double more = price.after - price.before;
  return {{std::move(name)},
          {absl::StrFormat("%.3f", price.before)},
          {absl::StrFormat("%.3f", price.after)},
          {absl::StrFormat("%+.3f, or %+.2f a month", more, more * kHoursPerMonth)}};
}

Row QuotaRow(const QuotaChange& change) {
  if (!change.soft && !change.hard)
    return PriceRow(absl::StrCat("quota ", change.quota, ": price/hour"),
                    {change.usage.before.Approximate(), change.usage.after.Approximate()});
  const kube::Quantity limit = change.soft ? *change.soft : *change.hard;
  const kube::Quantity& after = change.usage.after;
  const char* state = after > limit ? ", exceeded" : after == limit ? ", full" : "";
  return {{absl::StrCat("quota ", change.quota, ": ", change.resource)},
          {Readable(change.resource, change.usage.before)},
          {Readable(change.resource, after)},
          {absl::StrCat("of ", Readable(change.resource, limit), state),
           after >= limit ? Tone::kCaution : Tone::kFaint}};
}

}  // namespace

void ShowDifference(Screen& screen, const autoscaler::Plan& plan, const Difference& difference) {
  if (plan.scale_ups.empty() && plan.scale_downs.empty() && plan.replacements.empty()) return;
  Table table{.columns = {{}, {"BEFORE", true}, {"AFTER", true}, {}}};
  const auto [before, after] = difference.nodes;
  table.rows.push_back({{"nodes"},
                        {absl::StrCat(before)},
                        {absl::StrCat(after)},
                        {absl::StrFormat("%+d", after - before)}});
  if (difference.price_per_hour)
    table.rows.push_back(PriceRow("price/hour", *difference.price_per_hour));
  for (const auto& [group, nodes, price] : difference.groups) {
    if (price && price->before != price->after)
      table.rows.push_back(PriceRow(absl::StrCat("group ", group, ": price/hour"), *price));
  }
  for (const QuotaChange& change : difference.quotas) {
    if (change.usage.before != change.usage.after) table.rows.push_back(QuotaRow(change));
  }
  screen.Heading("In all");
  screen.ShowFirstRows(std::move(table), "-o json lists");
}

void ShowLeftOut(Screen& screen, const std::vector<autoscaler::LeftOut>& left_out) {
  if (left_out.empty()) return;
  Table table{.columns = {{}, {}}};
  for (const autoscaler::LeftOut& each : left_out)
    table.rows.push_back({{each.object, Tone::kCaution}, {each.message}});
  // A cluster has many CronJobs, which must not hide the rest.
  std::stable_partition(table.rows.begin(), table.rows.end(),
                        [](const Row& row) { return !row[0].text.starts_with("CronJob/"); });
  screen.Heading("Left out");
  screen.ShowFirstRows(std::move(table), "-o json lists");
}

}  // namespace plimsoll::cli
