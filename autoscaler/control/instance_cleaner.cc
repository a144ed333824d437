#include "autoscaler/control/instance_cleaner.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"

namespace plimsoll::autoscaler {
namespace {

using cloudprovider::Instance;

// Their IDs are not stored, so only the size of the message bounds them.
constexpr size_t kMostInstancesToDelete = 1000;

std::vector<Instance> Doomed(const GroupRegistry::Group& group, const HealthOptions& options) {
  const InstanceTracker::Overdue& overdue = group.overdue;
  std::vector<Instance> doomed = overdue.failed;
  int64_t late = group.may_have_stray ? 0 : std::ssize(overdue.late);
  if (!options.force_delete_unregistered) {
    const int64_t spare = group.reading().target - std::ssize(doomed) - group.spec.min_size;
    late = std::clamp<int64_t>(spare, 0, late);
  }
  doomed.insert(doomed.end(), overdue.late.begin(), overdue.late.begin() + late);
  // It goes whole. Scale-down takes the members, once their pods allow.
  if (group.spec.zero_or_max && !doomed.empty())
    return group.spec.members.empty() ? group.reading().instances : std::vector<Instance>();
  doomed.resize(std::min(doomed.size(), kMostInstancesToDelete));
  return doomed;
}

}  // namespace

void CleanUpFailedInstances(const GroupRegistry& registry, Resizer& resizer, Cluster& cluster) {
  for (const auto& [name, group] : registry.groups()) {
    const std::vector<Instance> doomed = Doomed(group, registry.health());
    const int32_t unfilled = group.may_have_stray ? 0 : group.overdue.unfilled;
    if (doomed.empty() && unfilled == 0) continue;
    if (!resizer.CanShrink(name) || registry.IsShrinkingBackedOff(name)) continue;
    if (doomed.empty()) {
      resizer.Decrease(name, unfilled);
      continue;
    }
    cluster.Record({.reason = "DeleteUnregistered",
                    .message = absl::StrCat(
                        "deleting ", doomed.size(), " of group ", name, "'s instances, which ",
                        group.overdue.failed.empty() ? "never registered" : "failed to start")});
    resizer.DeleteUnregistered(name, doomed);
  }
}

}  // namespace plimsoll::autoscaler
