// The registry's judging side: failures, back-offs, health, and each group's whole charge.
#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/registry/group_registry.h"
#include "autoscaler/groups/sources.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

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

void AddRequested(const GroupRegistry::Requested& requested, int32_t awaited, NodeGroup& spec) {
  spec.upcoming += awaited;
  spec.doubtful += requested.unshown - awaited;
  if (requested.unshown == 0 || spec.node_template) return;
  spec.node_template = requested.like;
  spec.backoff = "nothing says what the group's nodes are like";
}

}  // namespace

bool GroupRegistry::FailGrowth(const std::string& group, std::string why, std::string code) {
  ++revision_;
  return growth_backoff_.Fail(group, Printable(why), clock_.Now(), Printable(code));
}

bool GroupRegistry::FailShrinking(const std::string& group, std::string why) {
  return shrinking_backoff_.Fail(group, std::move(why), clock_.Now());
}

const BackoffPause* GroupRegistry::GrowthBackoff(const std::string& group) const {
  return growth_backoff_.Find(group, clock_.Now());
}

std::optional<absl::Time> GroupRegistry::LastFailure(const std::string& name) const {
  const auto pause = growth_backoff_.pauses().find(name);
  const Group* group = Find(name);
  if (pause == growth_backoff_.pauses().end() || group == nullptr ||
      pause->second.failed <= group->delivered)
    return std::nullopt;
  return pause->second.failed;
}

bool GroupRegistry::IsShrinkingBackedOff(const std::string& group) const {
  return shrinking_backoff_.Find(group, clock_.Now()) != nullptr;
}

void GroupRegistry::BackOff(const Group& group, const char* reason, std::string why,
                            std::string code) {
  const std::string& name = group.spec.name;
  if (!FailGrowth(name, std::move(why), std::move(code))) return;
  const BackoffPause& pause = growth_backoff_.pauses().at(name);
  record_({.reason = reason,
           .message = absl::StrCat("group ", name, " is backed off for ",
                                   absl::FormatDuration(pause.length()), ": ", pause.why),
           .warning = true,
           .group = name});
}

// An instance that cannot be cleared away must not keep its group backed off for ever, so only a
// rise counts as a failure.
void GroupRegistry::FindOverdue(Group& group) {
  const absl::Duration patience = group.options.max_provision_time;
  const InstanceTracker::Overdue before =
      std::exchange(group.overdue, group.instances.FindOverdue(clock_.Now() - patience));
  const auto newly_failed =
      static_cast<int32_t>(std::ssize(group.overdue.failed) - std::ssize(before.failed));
  const int32_t newly_late = group.overdue.upcoming - before.upcoming;
  if (group.owed)
    group.owed = std::max(*group.owed - std::max(newly_failed, 0) - std::max(newly_late, 0), 0);
  if (newly_failed > 0) {
    const cloudprovider::InstanceError& error = *group.overdue.failed.back().error;
    BackOff(group, "ScaleUpFailed",
            absl::StrCat(error.code, error.message.empty() ? "" : ": ", error.message), error.code);
  } else if (newly_late > 0) {
    BackOff(group, "ScaleUpTimedOut",
            "a node did not register within " + absl::FormatDuration(patience), "timeout");
  }
}

void GroupRegistry::SetRequested(std::map<std::string, Requested> requested) {
  for (auto& [name, group] : groups_) {
    auto entry = requested.extract(name);
    group.requested = entry ? std::move(entry.mapped()) : Requested();
    // After a restart, the requests are all that says what was asked for.
    if (entry && !group.owed) group.owed = group.spec.upcoming + group.requested.awaited;
  }
  unknown_requested_ = std::move(requested);
}

void GroupRegistry::Expect(const std::string& name, int32_t nodes) {
  Group& group = groups_.at(name);
  group.owed =
      std::max(group.owed.value_or(0), group.spec.upcoming - group.overdue.upcoming) + nodes;
}

std::string GroupRegistry::ObstacleTo(const Group& group) const {
  if (const BackoffPause* pause = GrowthBackoff(group.spec.name))
    return absl::StrCat("backed off for ", absl::FormatDuration(pause->length()), ": ", pause->why);
  if (const absl::Status fault = group.provider->fault(); !fault.ok())
    return absl::StrCat("the group cannot be resized: ", fault.message());
  if (group.requested.unanswered)
    return "an earlier request to resize the group is unanswered, or does not show yet";
  return "";
}

// However it came about: a target that fell back, instances that vanished, a call with no effect.
void GroupRegistry::NoteLostNodes(Group& group) {
  const int32_t lost = group.missing() - group.requested.in_time;
  if (lost <= 0) return;
  *group.owed -= lost;
  BackOff(group, "ScaleUpFailed",
          absl::StrCat("the cloud does not show ", Count(lost, "node"), " that it was asked for"),
          "cloudProviderError");
}

std::vector<GroupRegistry::GroupStatus> GroupRegistry::Statuses() {
  for (auto& [name, group] : groups_) NoteLostNodes(group);
  // A silent failure takes longer to show than a back-off lasts. So that several groups do not
  // take turns for ever, each stays a last choice until none has failed for a good while.
  absl::Time latest_failure = absl::InfinitePast();
  for (const auto& [name, pause] : growth_backoff_.pauses())
    latest_failure = std::max(latest_failure, pause.failed);
  absl::Duration lately = options_.health.backoff.max;
  for (const auto& [name, group] : groups_)
    lately = std::max(lately, 2 * group.options.max_provision_time);
  const bool failed_lately = clock_.Now() - latest_failure < lately;

  std::vector<GroupStatus> statuses;
  for (const auto& [name, group] : groups_) {
    // What makes a request look shown may be no machine of its own, such as an ID that is listed
    // twice.
    const int32_t awaited =
        std::clamp(group.missing(), 0, group.requested.awaited + group.spec.doubtful);
    statuses.push_back({group.requested.unshown, awaited, group.overdue.upcoming, ObstacleTo(group),
                        failed_lately ? LastFailure(name) : std::nullopt});
  }
  return statuses;
}

void GroupRegistry::CountNodes(ClusterState& state, const PlanOptions& options) {
  absl::flat_hash_map<std::string_view, std::pair<NodeGroup*, NodeCounts*>> owners(
      state.objects.nodes.size());
  auto spec = state.groups.begin();
  for (auto& [name, group] : groups_) {
    group.counts = {.upcoming = spec->upcoming, .overdue = group.overdue.upcoming};
    for (const std::string& member : spec->members) owners[member] = {&*spec, &group.counts};
    ++spec;
  }
  cluster_counts_ = {};
  for (const kube::Node& node : state.objects.nodes) {
    if (const auto owner = owners.find(node.meta.name); owner != owners.end()) {
      owner->second.second->Add(node, owner->second.first, state, options);
    } else if (!dead_nodes().contains(node.meta.name)) {
      cluster_counts_.Add(node, nullptr, state, options);
    }
  }
  for (const auto& [name, group] : groups_) cluster_counts_ += group.counts;
}

void GroupRegistry::Publish(ClusterState& state, const PlanOptions& options) {
  std::vector<GroupStatus> statuses = Statuses();
  if (published_to_ == &state && statuses == statuses_ && unknown_requested_.empty()) return;
  statuses_ = std::move(statuses);
  ++publications_;
  state.gpu_label = cache_.gpu_label();
  state.groups.clear();
  auto status = statuses_.begin();
  for (const auto& [name, group] : groups_) {
    NodeGroup& spec = state.groups.emplace_back(group.spec);
    spec.upcoming -= status->overdue;
    spec.doubtful += status->overdue;
    spec.backoff = status->obstacle;
    spec.failed_at = std::max(spec.failed_at, status->failed_at);
    AddRequested(group.requested, status->awaited, spec);
    ++status;
  }
  for (const auto& [name, requested] : unknown_requested_)
    AddRequested(requested, 0, state.groups.emplace_back(NodeGroup{.name = name}));
  FreezeOutsized(state.groups, options.scale_up.enforce_min_size);
  CountNodes(state, options);
  // A node that is starting stops being so with the time alone.
  const bool lasts =
      cluster_counts_.starting == 0 && unknown_requested_.empty() &&
      absl::c_none_of(statuses_, [](const GroupStatus& each) { return each.unshown > 0; });
  published_to_ = lasts ? &state : nullptr;

  std::vector<GroupHealth> healths = {{.counts = cluster_counts_}};
  auto spec = state.groups.begin();
  for (const auto& [name, group] : groups_) {
    if (!IsHealthy(group.counts, options_.health))
      spec->backoff = "too many of the group's nodes are not ready";
    healths.push_back({group.counts, spec->doubtful, spec->backoff, spec->failed_at});
    ++spec;
  }
  for (; spec != state.groups.end(); ++spec) healths.push_back({.doubtful = spec->doubtful});
  if (healths != healths_) ++revision_;
  healths_ = std::move(healths);
}

}  // namespace plimsoll::autoscaler
