#include "autoscaler/control/standing.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/groups/usage.h"
#include "quota/accounts.h"

namespace plimsoll::autoscaler {
namespace {

// Pods wait this long for the nodes of an unanswered request before another group is tried.
constexpr absl::Duration kWaitForAnswer = absl::Minutes(2);

void ChargeRequest(const Ledger::Request& request, ClusterState& state) {
  auto group =
      std::find_if(state.groups.begin(), state.groups.end(),
                   [&](const NodeGroup& candidate) { return candidate.name == request.group; });
  if (group == state.groups.end()) group = state.groups.insert(group, {.name = request.group});
  group->backoff = "an earlier request to resize the group is unanswered";
  if (request.call != Ledger::Request::Call::kIncrease) return;
  if (!group->node_template) {
    group->node_template =
        kube::Node{.meta = {.labels = request.labels}, .capacity = request.capacity};
  }
  const int32_t shown =
      std::clamp(group->target_size.value_or(0) - request.prior_target, 0, request.delta);
  const bool awaited = request.answer != Ledger::Request::Answer::kError &&
                       state.now - request.sent < kWaitForAnswer;
  (awaited ? group->upcoming : group->doubtful) += request.delta - shown;
}

// Where instances cannot be matched to Nodes, a deleted node that lingers would stand in for one
// that is really coming.
void ChargeBehindDeleted(const Ledger& ledger, NodeGroup& group) {
  const int64_t deleted = std::count_if(
      ledger.removals.begin(), ledger.removals.end(), [&](const Ledger::Removal& removal) {
        return removal.phase == Ledger::Removal::Phase::kDeleted &&
               std::binary_search(group.members.begin(), group.members.end(), removal.node);
      });
  const int64_t accounted = std::ssize(group.members) - deleted + group.upcoming + group.doubtful;
  group.upcoming +=
      static_cast<int32_t>(std::max<int64_t>(group.target_size.value_or(0) - accounted, 0));
}

// A plugin may report any size, and one such group must stop only itself.
void FreezeOutsized(std::vector<NodeGroup>& groups, bool enforce_min_size) {
  int64_t total = 0;
  for (NodeGroup& group : groups) {
    const int64_t with_group = total + WantedNodes(group, enforce_min_size);
    if (with_group <= kMostWantedNodes) {
      total = with_group;
    } else {
      Freeze(group, "the group " + TooManyWantedNodes(with_group));
    }
  }
}

// A group that is not known may have nodes on the way that any quota selects, and up to its maximum
// size of them.
void HoldBackUnderLimits(const std::string& unknown, int64_t most_unseen, ClusterState& state,
                         const PlanOptions& options) {
  const std::unique_ptr<quota::Tracker> tracker = TrackUsage(state, options);
  const quota::Accounts books(*tracker);
  for (NodeGroup& group : state.groups) {
    if (!group.node_template || !group.backoff.empty()) continue;
    const std::vector<quota::Charge> charges = books.OfNewNode(*group.node_template);
    const bool under_quota =
        std::any_of(charges.begin(), charges.end(), [&](const quota::Charge& charge) {
          return !books.Describe(charge.account, quota::Bound::kSoft, 0, 0).quota.empty();
        });
    if (under_quota ||
        tracker->HeadroomFor(*group.node_template).nodes < most_unseen + group.max_size) {
      group.backoff =
          absl::StrCat("group ", unknown, " is not known yet, and may be using the same limit");
    }
  }
}

}  // namespace

Census SetGroups(const Evidence& evidence, ClusterState& state, Turn& turn) {
  state.groups.clear();
  for (const auto& [name, record] : evidence.inventory.records()) {
    NodeGroup& group = state.groups.emplace_back(record.group);
    const int32_t overdue = std::min(evidence.janitor.Overdue(name), group.upcoming);
    group.upcoming -= overdue;
    group.doubtful += overdue;
    ChargeBehindDeleted(evidence.ledger, group);
    group.backoff = record.error;
    if (const auto* pause = evidence.setbacks.growth.Find(name, state.now)) {
      group.backoff =
          absl::StrCat("backed off for ", absl::FormatDuration(pause->length), ": ", pause->why);
    }
  }
  for (const Ledger::Request& request : evidence.ledger.requests) ChargeRequest(request, state);
  FreezeOutsized(state.groups, turn.options().scale_up.enforce_min_size);

  Census census = TakeCensus(turn, evidence.inventory.ghosts());
  std::string unknown;
  int64_t most_unseen = 0;
  for (NodeGroup& group : state.groups) {
    NodeCounts& counts = census.groups[group.name];
    census.cluster.upcoming += counts.upcoming = group.upcoming;
    counts.overdue = evidence.janitor.Overdue(group.name);
    if (!IsHealthy(counts, evidence.health))
      group.backoff = "too many of the group's nodes are not ready";
    const Inventory::Record* record = evidence.inventory.Find(group.name);
    if ((record != nullptr && !record->known) ||
        (!group.node_template && group.upcoming + group.doubtful > 0)) {
      unknown = group.name;
      most_unseen += group.max_size;
    }
  }
  if (!unknown.empty()) HoldBackUnderLimits(unknown, most_unseen, state, turn.options());
  return census;
}

}  // namespace plimsoll::autoscaler
