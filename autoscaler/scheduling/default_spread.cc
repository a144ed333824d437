#include "autoscaler/scheduling/default_spread.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/interner.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr float kHostMaxSkew = 3;
constexpr float kZoneMaxSkew = 5;
constexpr uint32_t kNoZone = 0;
// Among more replicas than this, the few that a plan moves hardly change the zones' shares.
constexpr size_t kMostCountedOneByOne = 256;
constexpr size_t kLookAhead = 8;

// A Deployment owns pods directly only where it stands for those that it is short of.
bool IsSpreadByOwner(const kube::Pod& pod) {
  if (!pod.meta.controller) return false;
  const std::string_view kind = pod.meta.controller->kind;
  return kind.starts_with("Replica") || kind == "StatefulSet" || kind == "Deployment";
}

}  // namespace

const DefaultSpread::Replicas* DefaultSpread::ReplicasOf(PodId pod) {
  const ShapeId shape = snapshot_.shape_of[pod];
  if (!snapshot_.shapes[shape].pod->spec.spread.empty()) return nullptr;
  if (is_split_.empty()) {
    is_split_.resize(snapshot_.shapes.size());
    owner_of_.assign(snapshot_.shape_of.size(), kNone);
  }
  if (!is_split_[shape]) SplitByOwner(shape);
  const uint32_t owner = owner_of_[pod];
  return owner != kNone && owners_[owner].pods.size() > 1 ? &owners_[owner] : nullptr;
}

void DefaultSpread::SplitByOwner(ShapeId shape) {
  is_split_[shape] = true;
  const size_t first = owners_.size();
  absl::flat_hash_map<std::string_view, uint32_t> by_name;
  const absl::Span<const PodId> pods = snapshot_.PodsOf(shape);
  for (size_t i = 0; i < pods.size(); ++i) {
    if (i + kLookAhead < pods.size()) {
      const auto* ahead = &(*snapshot_.pods)[pods[i + kLookAhead]].meta.controller;
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + 1);
    }
    const kube::Pod& pod = (*snapshot_.pods)[pods[i]];
    if (!IsSpreadByOwner(pod)) continue;
    const auto [entry, added] = by_name.try_emplace(pod.meta.controller->name, owners_.size());
    if (added) owners_.emplace_back();
    owners_[entry->second].pods.push_back(pods[i]);
    owner_of_[pods[i]] = entry->second;
  }
  if (!owners_.empty() && zones_.empty()) FindZones();
  for (size_t owner = first; owner < owners_.size(); ++owner) {
    Replicas& replicas = owners_[owner];
    if (replicas.pods.size() <= kMostCountedOneByOne) continue;
    replicas.start = std::make_unique<Start>();
    for (const PodId pod : replicas.pods) {
      const NodeId home = snapshot_.home_of[pod];
      if (home == kNone) continue;
      replicas.start->by_host.Add(home, 1);
      replicas.start->by_zone.Add(zone_of_[home], 1);
    }
  }
}

void DefaultSpread::FindZones() {
  Interner<std::string_view> names;
  names.Intern("");
  const auto zone_of = [&](const Snapshot::Row& row) {
    const std::string* zone = FindOrNull(row.node->meta.labels, kube::kZoneLabel);
    return zone == nullptr ? kNoZone : names.Intern(*zone);
  };
  for (const Snapshot::Row& row : snapshot_.nodes) zone_of_.push_back(zone_of(row));
  for (const Snapshot::Template& kind : snapshot_.templates)
    zone_of_template_.push_back(zone_of(kind.row));
  zones_.resize(names.size());
}

inline uint32_t DefaultSpread::ZoneOf(const Draft& draft, NodeId node) const {
  return node < zone_of_.size() ? zone_of_[node] : zone_of_template_[draft.TemplateOf(node)];
}

void DefaultSpread::Count(const Draft& draft, const Replicas& replicas) {
  counted_.resize(replicas.pods.size());
  size_t count = 0;
  for (const PodId pod : replicas.pods) {
    const NodeId home = snapshot_.home_of[pod];
    const NodeId place = draft.PlaceOf(pod);
    const NodeId node = place != kNone ? place : home;
    if (node == kNone || draft.IsRemoved(node)) continue;
    ++on_host_[node];
    ++zones_[ZoneOf(draft, node)].replicas;
    counted_[count++] = node;
  }
  counted_.resize(count);
}

void DefaultSpread::Estimate(const Draft& draft, PodId pod, absl::Span<const NodeId> nodes) {
  const uint32_t owner = owner_of_[pod];
  const Start& start = *owners_[owner].start;
  for (uint32_t zone = 0; zone < zones_.size(); ++zone)
    zones_[zone].replicas = start.by_zone.Get(zone);
  for (const NodeId node : nodes) {
    on_host_[node] = start.by_host.Get(node);
    for (const PodId other : draft.Arrivals(node))
      on_host_[node] += owner_of_[other] == owner ? 1 : 0;
  }
  counted_.assign(nodes.begin(), nodes.end());
}

bool DefaultSpread::Measure(const Draft& draft, PodId pod, absl::Span<const NodeId> nodes,
                            float* crowding) {
  const Replicas* replicas = ReplicasOf(pod);
  if (replicas == nullptr) return false;
  on_host_.resize(std::max<size_t>(on_host_.size(), draft.node_count()));
  replicas->start ? Estimate(draft, pod, nodes) : Count(draft, *replicas);

  for (const NodeId node : nodes) zones_[ZoneOf(draft, node)].seen = true;
  const auto seen =
      std::count_if(zones_.begin(), zones_.end(), [](Zone zone) { return zone.seen; });
  const float host_weight = std::log(static_cast<float>(nodes.size() + 2));
  const float zone_weight = std::log(static_cast<float>(seen + 2));
  for (Zone& zone : zones_)
    zone = {.crowding = static_cast<float>(zone.replicas) * zone_weight + kZoneMaxSkew - 1};
  zones_[kNoZone].crowding = 0;
  for (const NodeId node : nodes) {
    *crowding++ = static_cast<float>(on_host_[node]) * host_weight + kHostMaxSkew - 1 +
                  zones_[ZoneOf(draft, node)].crowding;
  }
  for (const NodeId node : counted_) on_host_[node] = 0;
  return true;
}

}  // namespace plimsoll::autoscaler
