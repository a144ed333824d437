#include "autoscaler/actuation/failed_instances.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"

namespace plimsoll::autoscaler {
namespace {

using cloudprovider::Instance;

// Their IDs are not stored, so only the size of the message bounds them.
constexpr size_t kMostInstancesToDelete = 1000;

std::vector<Instance> InstancesToDelete(const GroupRegistry::Group& group,
                                        const HealthOptions& options) {
  const InstanceTracker::Overdue& overdue = group.overdue;
  std::vector<Instance> to_delete = overdue.failed;
  int64_t late = group.may_have_stray ? 0 : std::ssize(overdue.late);
  if (!options.force_delete_unregistered) {
    const int64_t spare = group.reading().target - std::ssize(to_delete) - group.spec.min_size;
    late = std::clamp<int64_t>(spare, 0, late);
  }
  to_delete.insert(to_delete.end(), overdue.late.begin(), overdue.late.begin() + late);
  // It goes whole. Scale-down takes the members, once their pods allow.
  if (group.spec.zero_or_max && !to_delete.empty())
    return group.spec.members.empty() ? group.reading().instances : std::vector<Instance>();
  to_delete.resize(std::min(to_delete.size(), kMostInstancesToDelete));
  return to_delete;
}

}  // namespace

void CleanUpFailedInstances(const GroupRegistry& registry, Resizer& resizer, Cluster& cluster) {
  for (const auto& [name, group] : registry.groups()) {
    std::vector<Instance> to_delete = InstancesToDelete(group, registry.health());
    if (!to_delete.empty() && !resizer.CanDelete(name)) to_delete.clear();
    const int32_t unfilled = group.may_have_stray ? 0 : group.overdue.unfilled;
    if (to_delete.empty() && unfilled == 0) continue;
    if (!resizer.CanShrink(name) || registry.IsShrinkingBackedOff(name)) continue;
    if (to_delete.empty()) {
      resizer.Decrease(name, unfilled);
      continue;
    }
    cluster.Record({.reason = "DeleteUnregistered",
                    .message = absl::StrCat(
                        "deleting ", to_delete.size(), " of group ", name, "'s instances, which ",
                        group.overdue.failed.empty() ? "never registered" : "failed to start")});
    resizer.DeleteUnregistered(name, to_delete);
  }
}

}  // namespace plimsoll::autoscaler
