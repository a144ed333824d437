#include "autoscaler/scheduling/snapshot_updater.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "autoscaler/scheduling/recreated_pods.h"

namespace plimsoll::autoscaler {
namespace {

void CountIn(std::vector<PodId>& sorted, PodId pod, int32_t delta) {
  const auto position = absl::c_lower_bound(sorted, pod);
  delta > 0 ? sorted.insert(position, pod) : sorted.erase(position);
}

}  // namespace

SnapshotUpdater::Entry SnapshotUpdater::Stored(PodId pod) const {
  if (pod >= snapshot_.shape_of.size()) return {};
  return {snapshot_.shape_of[pod], snapshot_.home_of[pod],
          absl::c_binary_search(snapshot_.pending, pod)};
}

std::optional<SnapshotUpdater::Entry> SnapshotUpdater::Current(PodId pod) {
  if (pod >= objects_.pods.size()) return Entry();
  const kube::Pod& object = objects_.pods[pod];
  if (object.phase == kube::Pod::Phase::kFinished) return Entry();
  if (MayReturnLarger(object)) return std::nullopt;
  if (!shapes_) shapes_ = std::make_unique<ShapeFinder>(snapshot_.shapes, objects_);
  const ShapeId shape = shapes_->Find(object);
  if (shape == kNone) return std::nullopt;
  return Entry{shape, snapshot_.FindNode(object.node_name), kube::IsPending(object)};
}

void SnapshotUpdater::Count(PodId pod, const Entry& entry, int32_t delta, Draft& draft) {
  if (entry.shape == kNone) return;
  CountIn(snapshot_.pods_by_shape[entry.shape], pod, delta);
  if (entry.pending) CountIn(snapshot_.pending, pod, delta);
  if (entry.home == kNone) return;
  CountIn(snapshot_.residents[entry.home], pod, delta);
  draft.Occupy(entry.shape, entry.home, delta);
}

bool SnapshotUpdater::Update(std::span<const PodId> changed, Draft& draft) {
  const size_t pods = objects_.pods.size();
  snapshot_.shape_of.resize(std::max(pods, snapshot_.shape_of.size()), kNone);
  snapshot_.home_of.resize(snapshot_.shape_of.size(), kNone);
  // New nodes take their DaemonSets' pods from those that run.
  const auto is_daemon = [&](const Entry& entry) {
    return entry.shape != kNone && snapshot_.shapes[entry.shape].goes_with_node;
  };
  std::vector<ShapeId> shrunk;
  for (const PodId pod : changed) {
    const Entry before = Stored(pod);
    const std::optional<Entry> now = Current(pod);
    if (!now || snapshot_.running_shapes.contains(pod)) return false;
    if (*now == before) continue;
    if (is_daemon(before) || is_daemon(*now)) return false;
    if (before.shape != kNone) {
      if (snapshot_.shapes[before.shape].volumes != nullptr) return false;
      shrunk.push_back(before.shape);
    }
    Count(pod, before, -1, draft);
    Count(pod, *now, 1, draft);
    snapshot_.shape_of[pod] = now->shape;
    snapshot_.home_of[pod] = now->home;
  }
  snapshot_.shape_of.resize(pods);
  snapshot_.home_of.resize(pods);
  draft.Renew();
  return absl::c_none_of(shrunk, [&](ShapeId shape) { return snapshot_.PodsOf(shape).empty(); });
}

}  // namespace plimsoll::autoscaler
