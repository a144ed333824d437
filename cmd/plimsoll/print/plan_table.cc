#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cmd/plimsoll/print/prices.h"
#include "cmd/plimsoll/print/tables.h"

namespace plimsoll::cli {
namespace {

using absl::StrCat;
using autoscaler::ApplyOutcome;

using GroupsByName = std::map<std::string, const autoscaler::NodeGroup*>;

// Where the pending pods end up.
struct Tally {
  int64_t on_existing = 0;
  int64_t on_upcoming = 0;
  int64_t on_new = 0;
  int64_t left = 0;
  std::map<std::string, int64_t> on_new_by_group;
};

Tally TallyPods(const autoscaler::Plan& plan, const GroupsByName& groups) {
  Tally tally;
  for (const autoscaler::Placement& placement : plan.placements) {
    if (!placement.from_node.empty()) continue;
    if (!placement.node.empty()) {
      ++tally.on_existing;
    } else if (placement.new_node < groups.at(placement.node_group)->upcoming) {
      ++tally.on_upcoming;
    } else {
      ++tally.on_new;
      ++tally.on_new_by_group[placement.node_group];
    }
  }
  for (const autoscaler::Unschedulable& stuck : plan.unschedulable) {
    tally.left += std::ssize(stuck.pods);
  }
  return tally;
}

std::string Closeness(double price, double bound) {
  // The bound is a hair low, to allow for the solver's rounding.
  const double tenths_of_percent = std::ceil((price / bound - 1) * 1000 - 0.01);
  if (tenths_of_percent <= 0) return "  No nodes for these pods cost less.";
  return absl::StrFormat("  That is within %.1f%% of a lower bound of %.3f an hour.",
                         tenths_of_percent / 10, bound);
}

void ShowScaleUps(Screen& screen, const autoscaler::Plan& plan, const GroupsByName& groups,
                  const Prices& prices, const Tally& tally) {
  const std::vector<autoscaler::ScaleUp>& scale_ups = plan.scale_ups;
  if (scale_ups.empty()) {
    screen.Heading("No node group grows");
    return;
  }
  Table table{.columns = {{"NODE GROUP"},
                          {"ADD", true},
                          {"SIZE"},
                          {"PODS HELPED", true},
                          {"PRICE/HOUR", true},
                          {"PRICE/MONTH", true}}};
  int64_t nodes = 0;
  double price = 0;
  bool all_priced = true;
  for (const autoscaler::ScaleUp& up : scale_ups) {
    const autoscaler::NodeGroup& group = *groups.at(up.node_group);
    const int64_t size = std::ssize(group.members) + group.upcoming;
    Row row = {{up.node_group},
               {StrCat("+", up.delta), Tone::kGood},
               {StrCat(size, " -> ", size + up.delta)},
               {StrCat(FindOr(tally.on_new_by_group, up.node_group))}};
    nodes += up.delta;
    if (const std::optional<double> cost = prices.Cost(up)) {
      AppendPrices(row, cost, Tone::kPlain);
      price += *cost;
    } else {
      all_priced = false;
    }
    table.rows.push_back(std::move(row));
  }
  if (scale_ups.size() > 1) {
    table.rows.push_back({{"Total", Tone::kStrong},
                          {StrCat("+", nodes), Tone::kStrong},
                          {},
                          {StrCat(tally.on_new), Tone::kStrong}});
    if (all_priced) AppendPrices(table.rows.back(), price, Tone::kStrong);
  }
  screen.Heading(
      StrCat("Add ", Count(nodes, "node"), " to ", Count(std::ssize(scale_ups), "node group")));
  screen.Show(std::move(table));
  if (plan.price_lower_bound)
    screen.Line({{Closeness(price, *plan.price_lower_bound), Tone::kFaint}});
}

void ShowTally(Screen& screen, const Tally& tally) {
  const int64_t pending = tally.on_existing + tally.on_upcoming + tally.on_new + tally.left;
  screen.Heading(pending == 0 ? "No pod is pending" : Count(pending, "pending pod"));
  Table table{.columns = {{"", true}, {}}};
  const auto add = [&table](int64_t pods, const char* fate, Tone tone) {
    if (pods > 0) table.rows.push_back({{StrCat(pods), tone}, {fate}});
  };
  add(tally.on_existing, "can run on existing nodes", Tone::kGood);
  add(tally.on_upcoming, "can run on nodes already asked for", Tone::kGood);
  add(tally.on_new, "can run on the new nodes", Tone::kGood);
  add(tally.left, "cannot be placed", Tone::kBad);
  screen.Show(std::move(table));
}

Tone ToneOf(ApplyOutcome outcome) {
  if (outcome == ApplyOutcome::kGrew) return Tone::kGood;
  return outcome == ApplyOutcome::kNotTried ? Tone::kFaint : Tone::kBad;
}

std::string TargetText(const autoscaler::AppliedScaleUp& up) {
  if (!up.target_before) return "";
  if (up.outcome == ApplyOutcome::kNotTried) return StrCat(*up.target_before);
  return StrCat(*up.target_before, " -> ", up.target_after ? StrCat(*up.target_after) : "?");
}

void ShowRequestsAndBuffers(Screen& screen, const autoscaler::Plan& plan) {
  Table table{.columns = {{}, {}}};
  for (const autoscaler::ProvisioningOutcome& each : plan.provisioning_requests)
    table.rows.push_back(
        {{"ProvisioningRequest/" + each.request, each.provisioned ? Tone::kGood : Tone::kBad},
         {each.message}});
  for (const autoscaler::BufferOutcome& each : plan.buffers) {
    const std::string room =
        StrCat("room for ", each.placed, " of ", Count(each.wanted, "pod"),
               each.cut_by_resource_quota ? ", all that a ResourceQuota admits" : "",
               each.message.empty() ? "" : ": ");
    table.rows.push_back(
        {{"CapacityBuffer/" + each.buffer, each.message.empty() ? Tone::kGood : Tone::kCaution},
         {(each.valid ? room : "") + each.message}});
  }
  if (table.rows.empty()) return;
  screen.Heading("Requests and buffers");
  screen.ShowFirstRows(std::move(table), "-o json lists");
}

}  // namespace

void ShowPlan(Screen& screen, const autoscaler::Plan& plan, const autoscaler::ClusterState& state,
              const Difference& difference) {
  GroupsByName groups;
  for (const autoscaler::NodeGroup& group : state.groups) groups[group.name] = &group;
  const Tally tally = TallyPods(plan, groups);
  ShowScaleUps(screen, plan, groups, Prices(state), tally);
  ShowTally(screen, tally);
  ShowStillPending(screen, plan, state.objects.pods);
  ShowRequestsAndBuffers(screen, plan);
  ShowRemovals(screen, plan, state);
  ShowDifference(screen, plan, difference);
  ShowLeftOut(screen, plan.left_out);
}

void ShowApplied(Screen& screen, const autoscaler::ApplyReport& report) {
  if (report.scale_ups.empty()) {
    screen.Heading("Nothing to apply");
    return;
  }
  Table table{.columns = {{"NODE GROUP"}, {"ASKED", true}, {"TARGET"}, {"OUTCOME"}, {"DETAIL"}}};
  for (const autoscaler::AppliedScaleUp& up : report.scale_ups) {
    table.rows.push_back({{up.node_group},
                          {StrCat("+", up.delta)},
                          {TargetText(up)},
                          {ToString(up.outcome), ToneOf(up.outcome)},
                          {std::string(up.error.message())}});
  }
  screen.Heading(report.status.ok() ? "Applied" : "Stopped applying");
  screen.Show(std::move(table));
}

}  // namespace plimsoll::cli
