#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cmd/plimsoll/print/prices.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using absl::StrCat;
using autoscaler::Replacement;

constexpr size_t kNamesShown = 3;

using MovesByNode = std::map<std::string, int64_t>;

std::string SomeOf(const std::vector<std::string>& names) {
  return FirstNames(names, names.size() <= kNamesShown ? kNamesShown : kNamesShown - 1);
}

std::string Additions(const Replacement& replacement) {
  return absl::StrJoin(replacement.add, ", ", [](std::string* out, const autoscaler::ScaleUp& up) {
    absl::StrAppend(out, up.delta, " x ", up.node_group);
  });
}

const char* OrderText(const Replacement& replacement) {
  return replacement.order == Replacement::Order::kLaunchFirst ? "launch first" : "drain first";
}

const char* Purpose(const Replacement& replacement) {
  if (replacement.reason == kube::ScaleReason::kExpired) return "age";
  if (replacement.reason == kube::ScaleReason::kUnhealthy) return "repair";
  return replacement.roll ? "upgrade" : "price";
}

Cell MovesCell(const std::vector<std::string>& nodes, MovesByNode& moves) {
  int64_t pods = 0;
  for (const std::string& node : nodes) pods += moves[node];
  return {StrCat(pods)};
}

void ShowScaleDowns(Screen& screen, const autoscaler::Plan& plan, const Prices& prices,
                    MovesByNode& moves) {
  std::map<std::string, std::vector<std::string>> by_group;
  for (const autoscaler::ScaleDown& down : plan.scale_downs)
    by_group[down.node_group].push_back(down.node);
  Table table{.columns = {{"NODE GROUP"},
                          {"REMOVE", true},
                          {"NODES"},
                          {"PODS MOVED", true},
                          {"SAVING/HOUR", true},
                          {"SAVING/MONTH", true}}};
  for (const auto& [group, nodes] : by_group) {
    table.rows.push_back({{group},
                          {StrCat("-", nodes.size()), Tone::kGood},
                          {SomeOf(nodes)},
                          MovesCell(nodes, moves)});
    AppendPrices(table.rows.back(), prices.OfNodes(nodes), Tone::kPlain);
  }
  screen.Heading(StrCat("Remove ", Count(std::ssize(plan.scale_downs), "node")));
  screen.Show(std::move(table));
}

void ShowReplacements(Screen& screen, const autoscaler::Plan& plan, const Prices& prices,
                      MovesByNode& moves) {
  Table table{.columns = {{"OLD"},
                          {"NEW"},
                          {"FOR"},
                          {"ORDER"},
                          {"PODS MOVED", true},
                          {"SAVING/HOUR", true},
                          {"SAVING/MONTH", true}}};
  int64_t nodes = 0;
  for (const Replacement& replacement : plan.replacements) {
    const bool drains_first = replacement.order == Replacement::Order::kTerminateFirst;
    table.rows.push_back({{SomeOf(replacement.remove)},
                          {Additions(replacement)},
                          {Purpose(replacement)},
                          {OrderText(replacement), drains_first ? Tone::kCaution : Tone::kPlain},
                          MovesCell(replacement.remove, moves)});
    if (!replacement.roll)
      AppendPrices(table.rows.back(), prices.Saving(replacement), Tone::kPlain);
    nodes += std::ssize(replacement.remove);
  }
  screen.Heading(StrCat("Replace ", Count(nodes, "node")));
  screen.Show(std::move(table));
}

void ShowKept(Screen& screen, const std::vector<autoscaler::Kept>& all) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_reason;
  for (const autoscaler::Kept& kept : all)
    by_reason[{kept.code, kept.message}].push_back(kept.node);
  Table table{.columns = {{"NODE"}, {"CODE"}, {"WHY"}}};
  for (const auto& [reason, nodes] : by_reason) {
    table.rows.push_back({{SomeOf(nodes)}, {reason.first, Tone::kCaution}, {reason.second}});
  }
  screen.Heading(StrCat("Keep ", Count(std::ssize(all), "idle or outdated node")));
  screen.Show(std::move(table));
}

std::string Destination(const autoscaler::Placement& move) {
  return move.node.empty() ? StrCat("a new node of ", move.node_group) : move.node;
}

}  // namespace

void ShowRemovals(Screen& screen, const autoscaler::Plan& plan,
                  const autoscaler::ClusterState& state) {
  const Prices prices(state);
  MovesByNode moves;
  for (const autoscaler::Placement& placement : plan.placements) ++moves[placement.from_node];
  if (!plan.scale_downs.empty()) ShowScaleDowns(screen, plan, prices, moves);
  if (!plan.replacements.empty()) ShowReplacements(screen, plan, prices, moves);
  if (!plan.kept.empty()) ShowKept(screen, plan.kept);
  if (const double saving = prices.Saving(plan).value_or(0); saving > 0) {
    screen.Heading(absl::StrFormat("Removing and replacing saves %.3f an hour, %.2f a month",
                                   saving, saving * kHoursPerMonth));
  }
  if (plan.truncated) screen.Heading("A search ran out of time, so there may be more to save");
}

void ShowNodeExplanation(Screen& screen, const std::string& node,
                         const autoscaler::NodeExplanation& explanation) {
  const char* verdict = explanation.replacement ? " can be replaced" : " can be removed";
  screen.Heading(StrCat("Node ", node, explanation.kept ? " stays" : verdict));
  Table facts{.columns = {{}, {}}};
  if (explanation.kept)
    facts.rows.push_back({{explanation.kept->code, Tone::kCaution}, {explanation.kept->message}});
  if (const std::optional<Replacement>& swap = explanation.replacement) {
    facts.rows.push_back(
        {{"Replacement"},
         {StrCat(SomeOf(swap->remove), " by ", Additions(*swap), ", ", OrderText(*swap))}});
  }
  for (const autoscaler::Kept& hold : explanation.holds) {
    if (!explanation.kept || hold.message != explanation.kept->message)
      facts.rows.push_back({{"Policy"}, {hold.message}});
  }
  if (!explanation.node_group.empty())
    facts.rows.push_back({{"Node group"}, {explanation.node_group}});
  facts.rows.push_back(
      {{"Utilisation"},
       {absl::StrFormat("%.0f%%, against a threshold of %.0f%%", 100 * explanation.utilization,
                        100 * explanation.threshold)}});
  screen.Show(std::move(facts));
  if (explanation.moves.empty()) return;

  Table table{.columns = {{"POD"}, {"GOES TO"}}};
  for (const autoscaler::Placement& move : explanation.moves)
    table.rows.push_back({{move.pod}, {Destination(move)}});
  screen.Heading(Count(std::ssize(explanation.moves), "pod") + " would move");
  screen.Show(std::move(table));
}

}  // namespace plimsoll::cli
