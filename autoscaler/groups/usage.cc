#include "autoscaler/groups/usage.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/prefetch.h"
#include "autoscaler/groups/variant_forecast.h"
#include "base/lookup.h"
#include "kube/quantity_range.h"

namespace plimsoll::autoscaler {
namespace {

using Members = std::vector<const kube::Node*>;

constexpr size_t kBatch = 32;  // Small enough to stay in the nearest caches.

void TrackQuotas(absl::Span<const kube::CapacityQuota> quotas, quota::Tracker& tracker) {
  for (size_t i = 0; i < quotas.size(); ++i) {
    if (i % kBatch == 0) Prefetch(quotas.subspan(i, kBatch));
    tracker.SetQuota(quotas[i]);
  }
}

void TrackVariants(const NodeGroup& group, const Members& members, const ClusterState& state,
                   const PlanOptions& options, const PriceIndex& prices, quota::Tracker& tracker) {
  Prefetch(members);
  const VariantForecast forecast(group, members);
  for (const kube::Node* node : members) {
    const size_t own = forecast.VariantOf(*node);
    tracker.SetNode(*node, &forecast.SurePartOf(own),
                    KnownPrice(prices, {*node, &group, &group.variants[own]}));
    const bool starting =
        !IsUsable(*node, options.taints, state.gpu_label) ||
        (node->meta.created && state.now - *node->meta.created < options.max_node_startup_time);
    Members possible;
    std::vector<std::optional<double>> possible_prices;
    for (const NodeVariant* variant : forecast.MayBecome(*node, starting)) {
      possible.push_back(&variant->node);
      possible_prices.push_back(KnownPrice(group, variant));
    }
    if (!possible.empty()) tracker.SetPossibleVariants(*node, possible, possible_prices);
  }
  const int64_t coming = int64_t{group.upcoming} + group.doubtful;
  if (coming > 0) tracker.SetUncertainUpcoming(group.name, forecast.Next(coming));
}

}  // namespace

decltype(quota::TrackerOptions::devices) ChargeForDevices(
    std::shared_ptr<const kube::DeviceCounts> counts) {
  if (counts == nullptr) return nullptr;
  return [counts = std::move(counts)](const kube::Node& node, const kube::Node* group_template) {
    return counts->Of(node, group_template);
  };
}

std::unique_ptr<quota::Tracker> TrackUsage(const ClusterState& state, const PlanOptions& options,
                                           bool counts_devices) {
  auto tracker = std::make_unique<quota::Tracker>(quota::TrackerOptions{
      .exclude = options.exclude_from_quotas,
      .gpu_label = state.gpu_label,
      .totals = options.totals,
      .devices =
          ChargeForDevices(counts_devices ? kube::DeviceCounts::From(state.objects) : nullptr)});
  if (options.quotas_enabled) TrackQuotas(state.objects.quotas, *tracker);

  absl::flat_hash_map<absl::string_view, const NodeGroup*> group_of;
  group_of.reserve(state.objects.nodes.size());
  for (const NodeGroup& group : state.groups) {
    for (const std::string& member : group.members) group_of.emplace(member, &group);
  }

  const PriceIndex prices(state.objects.price_lists);
  absl::flat_hash_map<const NodeGroup*, const kube::Node*> stand_ins;
  absl::flat_hash_map<const NodeGroup*, Members> varied_members;
  for (const kube::Node& node : state.objects.nodes) {
    const NodeGroup* group = FindOr(group_of, node.meta.name);
    if (group != nullptr && !group->variants.empty()) {
      varied_members[group].push_back(&node);
      continue;
    }
    const bool has_template = group != nullptr && group->node_template.has_value();
    tracker->SetNode(node, has_template ? &*group->node_template : nullptr,
                     KnownPrice(prices, {node, group}));
    if (group != nullptr && !has_template) stand_ins.emplace(group, &node);
  }

  // With no template a member stands in, and with no member they still count as nodes.
  const kube::Node bare;
  for (const NodeGroup& group : state.groups) {
    if (!group.variants.empty()) {
      TrackVariants(group, varied_members[&group], state, options, prices, *tracker);
      continue;
    }
    const kube::Node* like = &bare;
    if (group.node_template) like = &*group.node_template;
    if (const auto found = stand_ins.find(&group); found != stand_ins.end()) like = found->second;
    tracker->SetUpcoming(group.name, *like, int64_t{group.upcoming} + group.doubtful,
                         group.price_per_hour);
  }
  return tracker;
}

kube::CapacityQuota CountingPrice(kube::CapacityQuota quota) {
  if (!quota.hard.contains(kube::kPricePerHour))
    quota.soft.emplace(kube::kPricePerHour, kube::Quantity::FromValue(kube::kPriceCeiling));
  return quota;
}

std::variant<quota::Reservation, quota::Refusal> ReserveWorstCase(quota::Tracker& tracker,
                                                                  const NodeGroup& group,
                                                                  int64_t count,
                                                                  kube::ScaleReason reason) {
  if (group.variants.empty())
    return tracker.Reserve(*group.node_template, count, quota::Bound::kHard,
                           {reason, group.price_per_hour});
  const VariantForecast forecast(group, {});
  return tracker.ReserveUncertain(forecast.Next(std::max<int64_t>(count, 0)), quota::Bound::kHard,
                                  reason);
}

}  // namespace plimsoll::autoscaler
