#include "autoscaler/actuation/hard_limit_check.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/node_slices.h"
#include "autoscaler/groups/usage.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/well_known.h"
#include "quota/amount.h"

namespace plimsoll::autoscaler {
namespace {

using Group = GroupRegistry::Group;

constexpr int64_t kTimesTemplate = 4;

// Limits on resources are whole units, and those on the price are millionths.
int64_t UnitsOf(const std::string& resource, const kube::Quantity& amount) {
  return resource == kube::kPricePerHour ? amount.MicroValue() : amount.Value();
}

// A surprising machine may be the dearest that is listed, or a larger one of its group's kind.
int64_t DearestSurprise(const ClusterState& state, const std::vector<const Group*>& groups) {
  double most = PriceIndex(state.objects.price_lists).dearest();
  for (const Group* group : groups) {
    most = std::max(most, kTimesTemplate * group->spec.price_per_hour.value_or(0));
    for (const NodeVariant& variant : group->spec.variants)
      most = std::max(most, kTimesTemplate * variant.price_per_hour.value_or(0));
  }
  return std::max<int64_t>(quota::PriceAmount(most), 1);
}

// The most of a resource that a node may turn out to have, whatever its template says: as much as
// the large machines that clouds mix into a group, or as sharing makes of its devices.
int64_t LargestSurprise(const std::string& resource, const std::vector<const Group*>& groups) {
  constexpr int64_t kCores = 192;
  constexpr int64_t kBytes = int64_t{3} << 39;
  constexpr int64_t kDevices = 64;

  if (resource == kube::kNodes) return 1;
  int64_t most = resource == kube::kCpu              ? kCores
                 : kube::IsMeasuredInBytes(resource) ? kBytes
                                                     : kDevices;
  for (const Group* group : groups) {
    const int64_t own = FindOr(group->spec.node_template->capacity, resource).Value();
    most = std::max(most, std::min(own, INT64_MAX / kTimesTemplate) * kTimesTemplate);
  }
  return most;
}

// Nothing about a node bears on a limit on the number of all nodes.
bool DependsOnNode(const kube::CapacityQuota& quota, const std::string& resource) {
  return resource != kube::kNodes || !quota.selector.requirements.empty();
}

// Of a group that is not confirmed. One that is ready may have devices still to show.
int64_t NodesOnTheWay(const Group& group, absl::Time now) {
  const int32_t asked = group.spec.upcoming - group.overdue.upcoming + group.requested.unshown;
  const int64_t young = absl::c_count_if(group.members_created, [&](absl::Time created) {
    return created > now - kTimeToPublish && created >= group.history.since;
  });
  return int64_t{std::max(asked, group.owed.value_or(0))} +
         std::max<int64_t>(group.counts.starting, young);
}

std::string Describe(const quota::Refusal& refusal) {
  return absl::StrCat(
      "the limit of ", refusal.limit.ToString(), " ", Printable(refusal.resource), " in ",
      refusal.quota.empty() ? "the cluster" : "quota " + Quote(refusal.quota),
      refusal.unpriced.empty() ? "" : ", as no price is known for ", refusal.unpriced);
}

}  // namespace

HardLimitCheck::HardLimitCheck(const GroupRegistry& registry, const ClusterState& state,
                               const PlanOptions& options,
                               const std::map<std::string, int32_t>& wanted,
                               const std::vector<kube::CapacityQuota>& also_binding)
    : tracker_(TrackUsage(state, options)) {
  if (!options.quotas_enabled) return;
  for (const kube::CapacityQuota& quota : also_binding) tracker_->SetQuota(quota);
  const auto unconfirmed = [&](const auto& entry) {
    return !entry.second.confirmed &&
           (wanted.contains(entry.first) || NodesOnTheWay(entry.second, state.now) > 1);
  };
  if (absl::c_none_of(registry.groups(), unconfirmed)) return;
  std::vector<kube::CapacityQuota> quotas = also_binding;
  for (const kube::CapacityQuota& quota : state.objects.quotas) {
    if (!quota.hard.empty()) quotas.push_back(quota);
  }
  AllowForSurprises(registry, state, wanted, std::move(quotas));
}

// A group that only its template describes may have one node on the way. It may have more only
// where every hard limit could take them at their worst, and that room is then kept from others.
void HardLimitCheck::AllowForSurprises(const GroupRegistry& registry, const ClusterState& state,
                                       const std::map<std::string, int32_t>& wanted,
                                       std::vector<kube::CapacityQuota> quotas) {
  std::vector<const Group*> groups;
  int64_t at_risk = 0;
  for (const auto& [name, group] : registry.groups()) {
    if (group.confirmed || !group.spec.node_template || group.spec.zero_or_max) continue;
    groups.push_back(&group);
    at_risk += NodesOnTheWay(group, state.now);
  }
  std::map<std::string, int64_t> surprise;
  int64_t spare = INT64_MAX;
  for (const kube::CapacityQuota& quota : quotas) {
    const kube::CapacityQuota::Status status = tracker_->StatusOf(quota.meta.name).value();
    for (const auto& [resource, limit] : quota.hard) {
      if (!DependsOnNode(quota, resource)) continue;
      if (!surprise.contains(resource))
        surprise[resource] = resource == kube::kPricePerHour ? DearestSurprise(state, groups)
                                                             : LargestSurprise(resource, groups);
      const int64_t room =
          std::max<int64_t>(
              UnitsOf(resource, limit) - UnitsOf(resource, FindOr(status.used, resource)), 0) -
          UnitsOf(resource, FindOr(status.upcoming, resource));
      spare = std::min(spare, room / surprise[resource] - at_risk);
    }
  }
  if (spare == INT64_MAX) return;

  int64_t beyond_first = 0;
  for (const Group* group : groups) {
    const int64_t coming = NodesOnTheWay(*group, state.now);
    int64_t granted = 0;
    if (const auto want = wanted.find(group->spec.name); want != wanted.end()) {
      // Half is left, since these nodes are also charged as their template says.
      granted = std::clamp<int64_t>(spare / 2, coming == 0 ? 1 : 0, want->second);
      most_untried_[group->spec.name] = granted;
      spare -= granted;
    }
    beyond_first += std::max<int64_t>(coming + granted - 1, 0);
  }
  if (beyond_first == 0) return;
  for (kube::CapacityQuota& quota : quotas) {
    for (auto& [resource, limit] : quota.hard) {
      if (!DependsOnNode(quota, resource)) continue;
      const int64_t units = UnitsOf(resource, limit);
      const int64_t left =
          units - std::min(beyond_first, units / surprise[resource]) * surprise[resource];
      limit = resource == kube::kPricePerHour ? kube::Quantity::FromMicro(left)
                                              : kube::Quantity::FromValue(left, limit.format());
    }
    quota.soft.clear();
    tracker_->SetQuota(quota);
  }
}

HardLimitCheck::Grant HardLimitCheck::Reserve(const NodeGroup& group, int32_t wanted,
                                              kube::ScaleReason reason) {
  Grant grant = {wanted};
  const int64_t size = std::ssize(group.members) + group.upcoming + group.doubtful;
  if (size + wanted > group.max_size) {
    return {0,
            absl::StrCat("a size of ", size + wanted, " is above the maximum, ", group.max_size)};
  }
  if (const auto most = most_untried_.find(group.name);
      most != most_untried_.end() && most->second < wanted) {
    grant = {static_cast<int32_t>(most->second),
             "only its template says what its nodes are like, and a surprise could pass a hard "
             "limit, so the rest wait until one has registered",
             /*is_trial=*/true};
  }
  for (; grant.nodes > 0; grant.nodes = group.zero_or_max ? 0 : grant.nodes / 2) {
    auto held = ReserveWorstCase(*tracker_, group, grant.nodes, reason);
    if (auto* reservation = std::get_if<quota::Reservation>(&held)) {
      std::move(*reservation).Commit();
      break;
    }
    grant.why_fewer = absl::StrCat("growing by ", wanted, " would pass ",
                                   Describe(std::get<quota::Refusal>(held)));
    grant.is_trial = false;
  }
  return grant;
}

}  // namespace plimsoll::autoscaler
