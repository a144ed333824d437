#include "autoscaler/groups/apply.h"

#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/provider_reading.h"
#include "autoscaler/groups/usage.h"
#include "cloudprovider/call_error.h"
#include "kube/text.h"

namespace plimsoll::autoscaler {
namespace {

using cloudprovider::CloudProvider;

absl::Status Refuse(const std::string& group, absl::string_view why) {
  return absl::FailedPreconditionError(absl::StrCat("node group ", Quote(group), ": ", why));
}

absl::Status CheckTargetUnmoved(CloudProvider& provider, const NodeGroup& group) {
  const absl::StatusOr<int32_t> target = ReadTarget(provider, group.name);
  if (!target.ok() || *target == *group.target_size) return target.status();
  return cloudprovider::CallError(
      provider, {"NodeGroupTargetSize", group.name},
      absl::AbortedError(absl::StrCat("the target moved from ", *group.target_size, " to ", *target,
                                      " since planning; plan again")));
}

// Quotas span groups, so a change in one that the plan leaves alone matters too.
absl::Status CheckNothingMoved(CloudProvider& provider, const ClusterState& state) {
  absl::Status status = provider.Refresh();
  for (const NodeGroup& group : state.groups) {
    if (status.ok() && group.target_size) status = CheckTargetUnmoved(provider, group);
  }
  return status;
}

absl::Status CheckRequest(const ScaleUp& up, const NodeGroup* group) {
  if (group == nullptr) return Refuse(up.node_group, "is unknown, or is in the plan twice");
  if (!group->target_size) return Refuse(up.node_group, "was not read from a provider");
  if (!group->node_template) return Refuse(up.node_group, "has no template to charge quotas by");
  if (up.delta <= 0) return Refuse(up.node_group, "the delta must be positive");
  const int64_t size = std::ssize(group->members) + group->upcoming + group->doubtful + up.delta;
  if (size <= group->max_size) return absl::OkStatus();
  return Refuse(up.node_group,
                absl::StrCat("a size of ", size, " is above the maximum, ", group->max_size));
}

absl::Status Reserve(quota::Tracker& tracker, const NodeGroup& group, int32_t delta) {
  auto result = tracker.Reserve(*group.node_template, delta);
  if (const auto* refusal = std::get_if<quota::Refusal>(&result)) {
    const std::string owner =
        refusal->quota.empty() ? "the cluster" : "quota " + Quote(refusal->quota);
    return Refuse(group.name, absl::StrCat("growing by ", delta, " would pass the limit of ",
                                           refusal->limit.ToString(), " ",
                                           Printable(refusal->resource), " in ", owner));
  }
  // Never released: nothing more is sent after a request that fails.
  std::get<quota::Reservation>(std::move(result)).Commit();
  return absl::OkStatus();
}

ApplyOutcome Judge(const absl::Status& answer, int64_t growth, int32_t delta) {
  if (growth >= delta) return ApplyOutcome::kGrew;
  if (cloudprovider::IsNoAnswer(answer)) return ApplyOutcome::kUnknown;
  if (growth > 0) return ApplyOutcome::kGrewInPart;
  return answer.ok() ? ApplyOutcome::kUnknown : ApplyOutcome::kNotGrown;
}

// Plugins fail after taking effect and succeed without it, so only the target says what happened.
void Grow(CloudProvider& provider, AppliedScaleUp& step) {
  const absl::Status answer = provider.IncreaseSize(step.node_group, step.delta);
  const absl::Status refreshed = provider.Refresh();
  const absl::StatusOr<int32_t> target =
      refreshed.ok() ? ReadTarget(provider, step.node_group) : refreshed;
  step.error = answer;
  if (!target.ok()) {
    step.outcome = ApplyOutcome::kUnknown;
    step.error.Update(target.status());
    return;
  }
  step.target_after = *target;
  const int64_t growth = int64_t{*target} - *step.target_before;
  step.outcome = Judge(answer, growth, step.delta);
  if (answer.ok() && growth != step.delta) {
    step.error = cloudprovider::CallError(
        provider, {"NodeGroupIncreaseSize", step.node_group},
        absl::AbortedError(absl::StrCat("accepted a delta of ", step.delta,
                                        ", but the target went from ", *step.target_before, " to ",
                                        *target)));
  }
}

// Fills in a step for each scale-up, and returns their groups.
std::vector<const NodeGroup*> ListSteps(const ClusterState& state,
                                        const std::vector<ScaleUp>& scale_ups,
                                        ApplyReport& report) {
  std::map<std::string, const NodeGroup*> unused;
  for (const NodeGroup& group : state.groups) unused[group.name] = &group;
  std::vector<const NodeGroup*> groups;
  for (const ScaleUp& up : scale_ups) {
    const NodeGroup* group = std::exchange(unused[up.node_group], nullptr);
    groups.push_back(group);
    report.scale_ups.push_back({.node_group = up.node_group,
                                .delta = up.delta,
                                .target_before = group ? group->target_size : std::nullopt,
                                .error = CheckRequest(up, group)});
    report.status.Update(report.scale_ups.back().error);
  }
  return groups;
}

}  // namespace

const char* ToString(ApplyOutcome outcome) {
  constexpr const char* kWords[] = {"grew", "grew in part", "not grown", "unknown", "not tried"};
  return kWords[static_cast<int>(outcome)];
}

ApplyReport ApplyScaleUps(CloudProvider& provider, const ClusterState& state,
                          const PlanOptions& options, const std::vector<ScaleUp>& scale_ups) {
  ApplyReport report;
  const std::vector<const NodeGroup*> groups = ListSteps(state, scale_ups, report);
  if (groups.empty() || !report.status.ok()) return report;

  report.status = CheckNothingMoved(provider, state);
  const std::unique_ptr<quota::Tracker> tracker = TrackUsage(state, options);
  for (size_t i = 0; i < groups.size() && report.status.ok(); ++i) {
    AppliedScaleUp& step = report.scale_ups[i];
    // The steps before may have taken long. Each ended with a Refresh.
    step.error = CheckTargetUnmoved(provider, *groups[i]);
    if (step.error.ok()) step.error = Reserve(*tracker, *groups[i], step.delta);
    if (step.error.ok()) Grow(provider, step);
    report.status = step.error;
  }
  return report;
}

}  // namespace plimsoll::autoscaler
