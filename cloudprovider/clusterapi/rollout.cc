#include "cloudprovider/clusterapi/rollout.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/lookup.h"

namespace plimsoll::clusterapi {
namespace {

constexpr char kRevisionAnnotation[] = "machinedeployment.clusters.x-k8s.io/revision";
constexpr int64_t kMostSurge = 100'000;

int64_t RevisionOf(const Scalable* set) {
  int64_t revision = 0;
  return absl::SimpleAtoi(FindOr(set->meta.annotations, kRevisionAnnotation), &revision) ? revision
                                                                                         : 0;
}

bool HasOtherTemplate(const Scalable& deployment, const Scalable& set) {
  return !set.machine.infrastructure.empty() && set.machine != deployment.machine;
}

}  // namespace

bool IsRollingOut(const Scalable& deployment, const std::vector<const Scalable*>& sets,
                  absl::Time now) {
  int64_t newest = 0;
  for (const Scalable* set : sets) newest = std::max(newest, RevisionOf(set));
  const std::optional<absl::Time>& after = deployment.rollout_after;
  return absl::c_any_of(sets, [&](const Scalable* set) {
    const bool due =
        HasOtherTemplate(deployment, *set) || (after && after <= now && set->meta.created < after);
    const bool outdated = RevisionOf(set) < newest || (due && !deployment.rollouts_paused);
    return outdated && (set->replicas > 0 || set->status_replicas > 0);
  });
}

bool HasPausedChange(const Scalable& deployment, const std::vector<const Scalable*>& sets) {
  // It scales the set that has replicas, or else the newest.
  const auto scaled = absl::c_max_element(sets, [](const Scalable* a, const Scalable* b) {
    return std::pair(a->replicas > 0, RevisionOf(a)) < std::pair(b->replicas > 0, RevisionOf(b));
  });
  return deployment.rollouts_paused && scaled != sets.end() &&
         HasOtherTemplate(deployment, **scaled);
}

void AllowForSurge(const Scalable& deployment, cloudprovider::Group& spec) {
  absl::string_view text = deployment.max_surge;
  const bool is_percentage = absl::ConsumeSuffix(&text, "%");
  int32_t given = 0;
  if (!absl::SimpleAtoi(text, &given) || given < 0) given = 1;
  int64_t surge = given;
  if (is_percentage && given > 0) {
    // A percentage grows with the group. Room for the surge of its maximum size could use up the
    // whole quota, so room is kept for that of one more replica, and the group grows in steps.
    surge = ((deployment.replicas.value_or(0) + int64_t{1}) * given + 99) / 100;
    const int64_t largest = surge * 100 / given;
    // The surge counts toward the maximum too.
    spec.max_size = static_cast<int32_t>(
        std::max<int64_t>(std::min<int64_t>(spec.max_size, largest + surge), spec.min_size));
  }
  spec.surge = static_cast<int32_t>(std::min(surge, kMostSurge));
}

}  // namespace plimsoll::clusterapi
