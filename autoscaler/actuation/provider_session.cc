#include "autoscaler/actuation/provider_session.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"

namespace plimsoll::autoscaler {
namespace {

// A command reports through its result.
void IgnoreEvent(const Event& /*event*/) {}

// With no later cycle in which to ask again, an optional call's first refusal is believed.
RegistryOptions ForOneReading(RegistryOptions options) {
  options.provider.odd_errors_to_believe = 1;
  return options;
}

absl::Status Refuse(const std::string& group, absl::string_view why) {
  return absl::FailedPreconditionError(absl::StrCat("node group ", Quote(group), ": ", why));
}

absl::Status CheckRequest(const ScaleUp& up, const NodeGroup* group) {
  if (group == nullptr) return Refuse(up.node_group, "is unknown, or is in the plan twice");
  if (!group->target_size) return Refuse(up.node_group, "was not read from a provider");
  if (!group->node_template) return Refuse(up.node_group, "has no template to charge quotas by");
  if (!group->backoff.empty()) return Refuse(up.node_group, group->backoff);
  if (up.delta <= 0) return Refuse(up.node_group, "the delta must be positive");
  return absl::OkStatus();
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

ApplyOutcome Judge(const absl::Status& answer, int64_t growth, int32_t delta) {
  if (growth >= delta) return ApplyOutcome::kGrew;
  if (cloudprovider::IsNoAnswer(answer)) return ApplyOutcome::kUnknown;
  if (growth > 0) return ApplyOutcome::kGrewInPart;
  return answer.ok() ? ApplyOutcome::kUnknown : ApplyOutcome::kNotGrown;
}

}  // namespace

ProviderSession::ProviderSession(cloudprovider::CloudProvider& provider, const Clock& clock,
                                 RegistryOptions options, GroupRegistry::Declared declared,
                                 LedgerBackend* ledger)
    : provider_(provider),
      declared_(std::move(declared)),
      clock_(clock),
      registry_(provider, clock_, ForOneReading(std::move(options)), IgnoreEvent) {
  if (ledger == nullptr) return;
  // Days may pass between two commands, and no process runs meanwhile to count them.
  store_.emplace(*ledger, clock_, LedgerStoreOptions{BootId(), /*trusts_wall_clock=*/true},
                 IgnoreEvent);
  resizer_.emplace(provider, clock_, registry_, *store_, IgnoreEvent);
  memory_.emplace(registry_, *store_, IgnoreEvent);
}

absl::Status ProviderSession::LoadLedger() {
  absl::Status loaded = store_->Load();
  if (loaded.ok()) memory_->Recall();
  return loaded;
}

absl::Status ProviderSession::ReadGroups(ClusterState& state, const PlanOptions& options) {
  if (absl::Status read = registry_.Read(); !read.ok()) return read;
  absl::Status fault;
  for (const auto& [name, group] : registry_.groups()) {
    if (!group.provider->IsListed()) continue;
    // One that is merely to be left alone has been read.
    fault =
        group.reading().group.cannot_resize.empty() ? group.provider->fault() : absl::OkStatus();
    if (fault.ok()) break;
  }
  if (!fault.ok()) return fault;
  registry_.Join(state.objects, 0, declared_, {});
  if (resizer_) resizer_->ResolveIncreases();
  registry_.Publish(state, options);
  for (NodeGroup& spec : state.groups) {
    const GroupRegistry::Group* group = registry_.Find(spec.name);
    if (group != nullptr && !group->reading().group.cannot_delete.empty())
      spec.min_size = std::max(spec.min_size, std::min(group->size(), spec.max_size));
  }
  return absl::OkStatus();
}

std::vector<std::string> ProviderSession::Warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [name, list] : registry_.warnings())
    warnings.insert(warnings.end(), list.begin(), list.end());
  for (const auto& [name, group] : registry_.groups()) {
    const std::string subject = "node group " + Quote(name);
    if (group.spec.doubtful > 0) {
      warnings.push_back(absl::StrCat(
          subject, ": instances that count toward limits but are not expected to register ",
          "(failed, being deleted or beyond the target): ", group.spec.doubtful));
    }
    if (group.requested.unshown > 0) {
      warnings.push_back(absl::StrCat(
          subject, ": nodes that an earlier --apply asked for, which count toward limits though ",
          "the cloud does not show them: ", group.requested.unshown));
    }
  }
  return warnings;
}

absl::Status ProviderSession::CheckTargetUnmoved(const NodeGroup& group) {
  const absl::StatusOr<int32_t> target = ReadTarget(provider_, group.name);
  if (!target.ok() || *target == *group.target_size) return target.status();
  return cloudprovider::CallError(
      provider_, {"NodeGroupTargetSize", group.name},
      absl::AbortedError(absl::StrCat("the target moved from ", *group.target_size, " to ", *target,
                                      " since planning; plan again")));
}

// Quotas span groups, so a change in one that the plan leaves alone matters too.
absl::Status ProviderSession::CheckNothingMoved(const ClusterState& state) {
  absl::Status status = provider_.Refresh();
  for (const NodeGroup& group : state.groups) {
    if (status.ok() && group.target_size) status = CheckTargetUnmoved(group);
  }
  return status;
}

// The outcome is what the target shows at once. The ledger goes on charging whatever it does not.
void ProviderSession::Grow(const ClusterState& state, const NodeGroup& group, int32_t delta,
                           kube::ScaleReason reason, AppliedScaleUp& step) {
  const auto [refusal, answer] =
      resizer_->Increase(state, group, delta, reason, "", [](Ledger&) {});
  step.error = refusal;
  if (!refusal.ok()) return;
  step.error = answer;
  const absl::Status refreshed = provider_.Refresh();
  const absl::StatusOr<int32_t> target =
      refreshed.ok() ? ReadTarget(provider_, group.name) : refreshed;
  if (!target.ok()) {
    step.outcome = ApplyOutcome::kUnknown;
    step.error.Update(target.status());
    return;
  }
  step.target_after = *target;
  const int64_t growth = int64_t{*target} - *step.target_before;
  step.outcome = Judge(answer, growth, step.delta);
  if (answer.ok() && growth != delta) {
    step.error =
        cloudprovider::CallError(provider_, {"NodeGroupIncreaseSize", group.name},
                                 absl::AbortedError(absl::StrCat(
                                     "accepted a delta of ", delta, ", but the target went from ",
                                     *step.target_before, " to ", *target)));
  }
}

ApplyReport ProviderSession::Apply(const ClusterState& state, const PlanOptions& options,
                                   const std::vector<ScaleUp>& scale_ups) {
  ApplyReport report;
  const std::vector<const NodeGroup*> groups = ListSteps(state, scale_ups, report);
  if (!groups.empty() && report.status.ok()) report.status = CheckNothingMoved(state);
  std::map<std::string, int32_t> wanted;
  for (const ScaleUp& up : scale_ups) wanted[up.node_group] = up.delta;
  HardLimitCheck limits(registry_, state, options, wanted, {});
  // A person decides when to try a group again, so no back-off from this command is stored.
  memory_->Save({});

  absl::Status left_for_later;
  for (size_t i = 0; i < groups.size() && report.status.ok(); ++i) {
    AppliedScaleUp& step = report.scale_ups[i];
    const HardLimitCheck::Grant grant = limits.Reserve(*groups[i], step.delta, scale_ups[i].reason);
    const absl::Status fewer =
        grant.nodes < step.delta ? Refuse(step.node_group, grant.why_fewer) : absl::OkStatus();
    // The steps before may have taken long. Each ended with a Refresh.
    step.error = grant.is_trial || fewer.ok() ? CheckTargetUnmoved(*groups[i]) : fewer;
    if (step.error.ok() && grant.nodes > 0)
      Grow(state, *groups[i], grant.nodes, scale_ups[i].reason, step);
    report.status = step.error;
    step.error.Update(fewer);
    left_for_later.Update(fewer);
  }
  report.status.Update(left_for_later);
  report.status.Update(store_->Flush());
  return report;
}

}  // namespace plimsoll::autoscaler
