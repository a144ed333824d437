#include "autoscaler/groups/usage.h"

#include <cstdint>

#include "absl/container/flat_hash_map.h"

namespace plimsoll::autoscaler {

std::unique_ptr<quota::Tracker> TrackUsage(const ClusterState& state, const PlanOptions& options) {
  auto tracker =
      std::make_unique<quota::Tracker>(quota::TrackerOptions{.exclude = options.exclude_from_quotas,
                                                             .gpu_label = state.gpu_label,
                                                             .totals = options.totals});
  if (options.quotas_enabled) {
    for (const kube::CapacityQuota& quota : state.objects.quotas) tracker->SetQuota(quota);
  }

  absl::flat_hash_map<absl::string_view, const NodeGroup*> group_of;
  group_of.reserve(state.objects.nodes.size());
  for (const NodeGroup& group : state.groups) {
    for (const std::string& member : group.members) group_of.emplace(member, &group);
  }

  absl::flat_hash_map<const NodeGroup*, const kube::Node*> stand_ins;
  for (const kube::Node& node : state.objects.nodes) {
    const auto found = group_of.find(node.meta.name);
    const NodeGroup* group = found == group_of.end() ? nullptr : found->second;
    const bool has_template = group != nullptr && group->node_template.has_value();
    tracker->SetNode(node, has_template ? &*group->node_template : nullptr);
    if (group != nullptr && !has_template) stand_ins.emplace(group, &node);
  }

  // With no template a member stands in, and with no member they still count as nodes.
  const kube::Node bare;
  for (const NodeGroup& group : state.groups) {
    const kube::Node* like = &bare;
    if (group.node_template) like = &*group.node_template;
    if (const auto found = stand_ins.find(&group); found != stand_ins.end()) like = found->second;
    tracker->SetUpcoming(group.name, *like, int64_t{group.upcoming} + group.doubtful);
  }
  return tracker;
}

std::variant<quota::Reservation, quota::Refusal> ReserveWorstCase(quota::Tracker& tracker,
                                                                  const NodeGroup& group,
                                                                  int64_t count) {
  return tracker.Reserve(*group.node_template, count, quota::Bound::kHard);
}

}  // namespace plimsoll::autoscaler
