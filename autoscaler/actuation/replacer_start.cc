// How a plan's removals and replacements begin, and why a roll has none to begin.
#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "autoscaler/actuation/drainer.h"
#include "autoscaler/actuation/events.h"
#include "autoscaler/actuation/policy_ledger.h"
#include "autoscaler/actuation/replacer.h"

namespace plimsoll::autoscaler {
namespace {

using Order = Replacement::Order;

const NodeGroup* GroupOf(const PlanningSession& session, const std::string& node) {
  for (const NodeGroup& group : session.state().groups) {
    if (absl::c_binary_search(group.members, node)) return &group;
  }
  return nullptr;
}

std::string Describe(PlanningSession& session, const Replacement& replacement) {
  std::string text = absl::StrCat(
      "replacing ", absl::StrJoin(replacement.remove, ", "), " with ",
      absl::StrJoin(replacement.add, " and ",
                    [](std::string* out, const ScaleUp& up) {
                      absl::StrAppend(out, up.delta, up.delta == 1 ? " node" : " nodes",
                                      " of group ", up.node_group);
                    }),
      replacement.order == Order::kLaunchFirst ? ", launching first"
                                               : ", draining first at a hard limit");
  if (replacement.reason == kube::ScaleReason::kExpired) return text + ", as it has expired";
  if (replacement.reason == kube::ScaleReason::kUnhealthy) return text + ", as it is not ready";
  if (replacement.roll) return text + ", to upgrade";
  const ClusterModel& model = session.model();
  Price saving = {.known = true};
  const auto add = [&](Price price, double times) {
    saving = {saving.per_hour + price.per_hour * times, saving.known && price.known};
  };
  for (const std::string& node : replacement.remove)
    add(model.node_prices[model.snapshot->FindNode(node)], 1);
  for (const ScaleUp& up : replacement.add)
    add(model.groups[model.FindGroup(up.node_group)].dearest, -up.delta);
  return text + (saving.known ? absl::StrFormat(", to save %.3f an hour", saving.per_hour)
                              : ", which is less capacity");
}

}  // namespace

void Replacer::AddRemovals(PlanningSession& session, const std::vector<std::string>& nodes,
                           const Ledger::Removal& kind, Ledger& ledger) const {
  for (const auto& [name, pods] : session.PodsOn(nodes)) {
    const NodeGroup* group = GroupOf(session, name);
    if (group == nullptr || ledger.RemovalOf(name) != nullptr) continue;
    ledger.removals.push_back(
        NewRemoval(*session.FindNode(name), group->name, pods, options_.eviction, session.now()));
    ledger.removals.back().replacement = kind.replacement;
    ledger.removals.back().forced = kind.forced;
    ledger.removals.back().cleanup = kind.cleanup;
    ledger.removals.back().reason = kind.reason;
  }
}

absl::Status Replacer::Record(PlanningSession& session, const Plan& plan) {
  return store_.Commit(
      [&](Ledger& ledger) {
        std::vector<std::string> unneeded;
        for (const ScaleDown& down : plan.scale_downs) unneeded.push_back(down.node);
        AddRemovals(session, unneeded, {}, ledger);
        for (const ScaleDown& down : plan.scale_downs) {
          ledger.RemovalOf(down.node)->reason = down.reason;
          RecordBegun(session, {down.node}, down.reason, ledger);
        }
        for (const Replacement& replacement : plan.replacements) {
          // The serial never repeats, so it serves as an id.
          ReplacementRecord record = {++ledger.serial,    replacement.order,
                                      replacement.reason, ReplacementRecord::Phase::kLaunching,
                                      session.now(),      replacement.remove};
          for (const ScaleUp& up : replacement.add) record.add.push_back({up.node_group, up.delta});
          record.policies = RecordBegun(session, record.remove, record.reason, ledger);
          if (record.order == Order::kTerminateFirst) {
            record.phase = ReplacementRecord::Phase::kDraining;
            AddRemovals(session, record.remove,
                        {.forced = true, .replacement = record.id, .reason = record.reason},
                        ledger);
          }
          ledger.replacements.push_back(std::move(record));
        }
        TrimBegun(session.rules(), ledger);
      },
      LedgerStore::kMostBytesForSteps);
}

absl::Status Replacer::Start(PlanningSession& session, Plan plan) {
  ReportStall(session, plan);
  if (plan.scale_downs.empty() && plan.replacements.empty()) return absl::OkStatus();
  absl::Status recorded = Record(session, plan);
  // Each replacement stands alone, so those that the ledger has no room for can wait.
  while (absl::IsResourceExhausted(recorded) && plan.replacements.size() > 1) {
    plan.replacements.resize(plan.replacements.size() / 2);
    recorded = Record(session, plan);
  }
  if (!recorded.ok()) return recorded;

  for (const ScaleDown& down : plan.scale_downs) {
    const bool drains = store_.ledger().RemovalOf(down.node)->drains;
    const std::string message =
        absl::StrCat("removing node ", down.node, " of group ", down.node_group,
                     drains ? ": its pods fit on other nodes" : ": it is empty");
    cluster_.Record({.reason = drains ? "ScaleDown" : "ScaleDownEmpty",
                     .message = message,
                     .group = down.node_group,
                     .nodes = 1,
                     .scale_reason = down.reason});
    cluster_.Record(EventOn("Node", session.FindNode(down.node)->meta, "ScaleDown", message));
  }
  for (const Replacement& replacement : plan.replacements) {
    const std::string message = Describe(session, replacement);
    cluster_.Record({.reason = "ReplaceNodes",
                     .message = message,
                     .nodes = static_cast<int32_t>(replacement.remove.size()),
                     .scale_reason = replacement.reason});
    for (const std::string& node : replacement.remove) {
      cluster_.Record(EventOn("Node", session.FindNode(node)->meta, "ReplaceNodes", message));
    }
  }
  return absl::OkStatus();
}

// While others are under way, waiting is how a roll is meant to go.
void Replacer::ReportStall(PlanningSession& session, const Plan& plan) {
  if (!plan.replacements.empty() || !store_.ledger().replacements.empty()) return stalls_.clear();
  // What is known stands until the nodes are tried again, or none is left to roll.
  const DisruptionGuard::Stops known = stalls_;
  const auto is_due = [&](const kube::Node& node) { return session.rules().DueFor(node).Any(); };
  if (!plan.kept.empty() ||
      (!known.empty() && absl::c_none_of(session.state().objects.nodes, is_due)))
    stalls_.clear();
  std::set<std::string> told;
  for (const auto& [group, codes] : known) told.insert(codes.begin(), codes.end());
  for (const Kept& kept : plan.kept) {
    if (kept.code == kWaitsItsTurn || kept.code == kHeldByPolicy) continue;
    stalls_[GroupOf(session, kept.node)->name].insert(kept.code);
    if (!told.insert(kept.code).second) continue;
    cluster_.Record(
        {.reason = "RollBlocked",
         .message = absl::StrCat("node ", kept.node, " cannot be rolled: ", kept.message),
         .warning = true});
  }
}

DisruptionGuard::Stops Replacer::Stalls() const {
  DisruptionGuard::Stops stalls = stalls_;
  for (const auto& [group, selector] : store_.ledger().stopped_rolls)
    stalls[group].insert("TemplateMatches");
  return stalls;
}

}  // namespace plimsoll::autoscaler
