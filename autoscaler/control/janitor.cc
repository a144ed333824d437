#include "autoscaler/control/janitor.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cloudprovider/instance_ref.h"

namespace plimsoll::autoscaler {

using cloudprovider::Instance;

Janitor::Janitor(Cluster& cluster, const Inventory& inventory, Gate& gate, Setbacks& setbacks,
                 const HealthOptions& options)
    : cluster_(cluster),
      inventory_(inventory),
      gate_(gate),
      setbacks_(setbacks),
      options_(options) {}

int32_t Janitor::Overdue(const std::string& group) const {
  const auto watch = watches_.find(group);
  return watch == watches_.end() ? 0 : watch->second.overdue;
}

Janitor::Findings Janitor::Inspect(const Inventory::Record& record, Watch& watch,
                                   absl::Time now) const {
  const absl::Duration patience = inventory_.OptionsOf(record.group.name).max_provision_time;
  Findings findings;
  std::map<std::string, absl::Time> first_seen;
  for (const Instance& instance : record.reading.instances) {
    if (record.unregistered.empty()) break;
    if (!record.unregistered.contains(instance.id) || instance.state == Instance::State::kDeleting)
      continue;
    if (instance.error && instance.state == Instance::State::kCreating) {
      findings.failed.push_back(&instance);
    } else if (!record.has_unlisted_member) {
      const absl::Time since = watch.first_seen.try_emplace(instance.id, now).first->second;
      first_seen[instance.id] = since;
      if (now - since >= patience) findings.late.push_back(&instance);
    }
  }
  watch.first_seen = std::move(first_seen);

  // Some plugins list machines that are switched off. Those are beyond the target, and not late.
  const int64_t errored =
      std::count_if(findings.late.begin(), findings.late.end(),
                    [](const Instance* instance) { return instance->error.has_value(); });
  const int32_t upcoming = record.group.upcoming;
  if (std::ssize(watch.first_seen) > upcoming + errored) {
    std::erase_if(findings.late, [](const Instance* instance) {
      return instance->state != Instance::State::kCreating;
    });
  }
  const bool beyond_target = std::ssize(watch.first_seen) > upcoming + errored;
  const auto gap = static_cast<int32_t>(
      beyond_target ? upcoming : upcoming + errored - std::ssize(watch.first_seen));
  if (gap != std::exchange(watch.gap, gap)) watch.gap_since = now;
  if (gap > 0 && now - watch.gap_since >= patience) findings.late_gap = gap;
  watch.overdue = static_cast<int32_t>(
      std::clamp<int64_t>(std::ssize(findings.late) - errored + findings.late_gap, 0, upcoming));
  return findings;
}

void Janitor::BackOff(const std::string& group, const Findings& findings, absl::Time now) {
  const bool failed = !findings.failed.empty();
  std::string why =
      absl::StrCat("a node did not register within ",
                   absl::FormatDuration(inventory_.OptionsOf(group).max_provision_time));
  std::string code = "timeout";
  if (failed) {
    const cloudprovider::InstanceError& error = *findings.failed.front()->error;
    why = absl::StrCat(error.code, error.message.empty() ? "" : ": ", error.message);
    code = error.code;
  }
  if (!setbacks_.growth.Fail(group, why, now, std::move(code))) return;
  cluster_.Record({.reason = failed ? "ScaleUpFailed" : "ScaleUpTimedOut",
                   .message = absl::StrCat(
                       "group ", group, " is backed off for ",
                       absl::FormatDuration(setbacks_.growth.Find(group, now)->length), ": ", why),
                   .warning = true,
                   .group = group});
}

void Janitor::Clear(const Inventory::Record& record, Findings findings, absl::Time now) {
  const NodeGroup& group = record.group;
  if (record.may_have_stray) findings = {.failed = findings.failed};
  if (!options_.force_delete_unregistered) {
    const int64_t spare = record.reading.target - std::ssize(findings.failed) - group.min_size;
    findings.late.resize(std::clamp<int64_t>(spare, 0, std::ssize(findings.late)));
  }
  std::vector<cloudprovider::NodeRef> doomed;
  for (const Instance* instance : findings.failed) doomed.push_back(RefToInstance(*instance));
  for (const Instance* instance : findings.late) doomed.push_back(RefToInstance(*instance));
  if (group.zero_or_max && !doomed.empty()) {
    // It goes whole. Scale-down takes the members, once their pods allow.
    if (!group.members.empty()) return;
    doomed.clear();
    for (const Instance& instance : record.reading.instances)
      doomed.push_back(RefToInstance(instance));
  }

  // A call that could not be recorded is not made, and the next turn tries again.
  const std::string name = group.name;
  if (!doomed.empty()) {
    cluster_.Record({.reason = "DeleteUnregistered",
                     .message = absl::StrCat(
                         "deleting ", doomed.size(), " of group ", name, "'s instances, which ",
                         findings.failed.empty() ? "never registered" : "failed to start")});
    gate_.Delete(name, doomed, now).IgnoreError();
  } else if (findings.late_gap > 0) {
    gate_.Decrease(name, findings.late_gap, now).IgnoreError();
  }
}

void Janitor::Run(absl::Time now) {
  std::erase_if(watches_,
                [&](const auto& entry) { return inventory_.Find(entry.first) == nullptr; });
  for (const auto& [name, record] : inventory_.records()) {
    if (!record.fresh) continue;
    Watch& watch = watches_[name];
    const int32_t overdue_before = watch.overdue;
    const Findings findings = Inspect(record, watch, now);
    // An instance that cannot be cleared away must not keep its group backed off for ever.
    if (std::ssize(findings.failed) > watch.failed || watch.overdue > overdue_before)
      BackOff(name, findings, now);
    watch.failed = std::ssize(findings.failed);
    if (!gate_.IsOpen(name) || setbacks_.shrinking.Find(name, now) != nullptr) continue;
    const int32_t target = record.reading.target;
    Clear(record, findings, now);
    if (record.reading.target < target) watch.failed = watch.overdue = 0;
  }
}

}  // namespace plimsoll::autoscaler
