#include "autoscaler/scheduling/default_spread.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr float kHostMaxSkew = 3;
constexpr float kZoneMaxSkew = 5;
constexpr uint32_t kNoZone = 0;
// Among more replicas than this, the few that a plan moves hardly change the zones' shares.
constexpr size_t kMostCountedOneByOne = 256;

// A Deployment owns pods directly only where it stands for those that it is short of.
bool SpreadsItsPods(const kube::OwnerReference& owner) {
  return owner.kind.starts_with("Replica") || owner.kind == "StatefulSet" ||
         owner.kind == "Deployment";
}

}  // namespace

const DefaultSpread::Replicas* DefaultSpread::ReplicasOf(PodId pod) {
  const ShapeId shape = snapshot_.shape_of[pod];
  if (!snapshot_.shapes[shape].pod->spec.spread.empty()) return nullptr;
  if (is_split_.empty()) {
    is_split_.resize(snapshot_.shapes.size());
    replicas_.resize(snapshot_.shape_of.size());
    zone_of_.assign(snapshot_.nodes.size() + snapshot_.templates.size(), kNone);
    zones_.Intern("");
  }
  if (!is_split_[shape]) SplitByOwner(shape);
  const Replicas* replicas = replicas_[pod];
  return replicas != nullptr && replicas->pods.size() > 1 ? replicas : nullptr;
}

void DefaultSpread::SplitByOwner(ShapeId shape) {
  is_split_[shape] = true;
  absl::flat_hash_map<std::string_view, Replicas*> by_name;
  for (const PodId pod : snapshot_.PodsOf(shape)) {
    const std::optional<kube::OwnerReference>& owner = (*snapshot_.pods)[pod].meta.controller;
    if (!owner || !SpreadsItsPods(*owner)) continue;
    Replicas*& replicas = by_name[owner->name];
    if (replicas == nullptr) replicas = &owners_.emplace_back();
    replicas->pods.push_back(pod);
    replicas_[pod] = replicas;
  }
  for (const PodId pod : snapshot_.PodsOf(shape)) {
    Replicas* replicas = replicas_[pod];
    const NodeId home = snapshot_.home_of[pod];
    if (replicas == nullptr || replicas->pods.size() <= kMostCountedOneByOne || home == kNone)
      continue;
    replicas->by_host.Add(home, 1);
    replicas->by_zone.Add(ZoneOf(snapshot_.nodes[home], home), 1);
  }
}

uint32_t DefaultSpread::ZoneOf(const Snapshot::Row& row, uint32_t slot) {
  if (zone_of_[slot] == kNone) {
    const auto zone = row.node->meta.labels.find(kube::kZoneLabel);
    zone_of_[slot] = zone == row.node->meta.labels.end() ? kNoZone : zones_.Intern(zone->second);
    in_zone_.resize(zones_.size());
  }
  return zone_of_[slot];
}

uint32_t DefaultSpread::ZoneOf(const Draft& draft, NodeId node) {
  const NodeId registered = draft.registered_count();
  const uint32_t slot = node < registered ? node : registered + draft.TemplateOf(node);
  return zone_of_[slot] != kNone ? zone_of_[slot] : ZoneOf(draft.RowOf(node), slot);
}

void DefaultSpread::Count(const Draft& draft, const Replicas& replicas, int32_t delta) {
  for (const PodId pod : replicas.pods) {
    const NodeId node = draft.PlaceOf(pod) != kNone ? draft.PlaceOf(pod) : snapshot_.home_of[pod];
    if (node == kNone || draft.IsRemoved(node)) continue;
    const uint32_t zone = ZoneOf(draft, node);
    on_host_[node] += delta;
    in_zone_[zone] += delta;
  }
}

void DefaultSpread::Measure(const Draft& draft, PodId pod, absl::Span<const NodeId> nodes,
                            std::vector<float>& crowding) {
  const Replicas& replicas = *ReplicasOf(pod);
  const bool one_by_one = replicas.pods.size() <= kMostCountedOneByOne;
  on_host_.resize(std::max<size_t>(on_host_.size(), draft.node_count()));
  if (one_by_one) Count(draft, replicas, 1);

  absl::InlinedVector<uint32_t, 8> zones;
  for (const NodeId node : nodes) {
    const uint32_t zone = ZoneOf(draft, node);
    if (std::find(zones.begin(), zones.end(), zone) == zones.end()) zones.push_back(zone);
  }
  const float host_weight = std::log(static_cast<float>(nodes.size() + 2));
  const float zone_weight = std::log(static_cast<float>(zones.size() + 2));
  crowding.clear();
  for (const NodeId node : nodes) {
    const uint32_t zone = ZoneOf(draft, node);
    int64_t on_host = on_host_[node];
    int64_t in_zone = in_zone_[zone];
    if (!one_by_one) {
      const std::vector<PodId>& arrivals = draft.Arrivals(node);
      on_host = replicas.by_host.Get(node) +
                std::count_if(arrivals.begin(), arrivals.end(),
                              [&](PodId other) { return replicas_[other] == &replicas; });
      in_zone = replicas.by_zone.Get(zone);
    }
    float score = static_cast<float>(on_host) * host_weight + kHostMaxSkew - 1;
    if (zone != kNoZone) score += static_cast<float>(in_zone) * zone_weight + kZoneMaxSkew - 1;
    crowding.push_back(score);
  }
  if (one_by_one) Count(draft, replicas, -1);
}

}  // namespace plimsoll::autoscaler
