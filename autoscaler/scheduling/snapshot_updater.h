#pragma once

#include <memory>
#include <optional>
#include <span>

#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// Makes a snapshot follow changes to its pods, at a cost that depends on those pods alone.
class SnapshotUpdater {
 public:
  // The snapshot was taken as `lasting`, and has no devices and no stand-ins. Both must outlive it.
  SnapshotUpdater(const kube::Objects& objects, Snapshot& snapshot)
      : objects_(objects), snapshot_(snapshot) {}

  // `changed` are the positions whose pods have changed, come or gone. `draft` is of the snapshot,
  // has no changes of its own, and is updated too.
  //
  // It fails, and leaves both unusable, where more would change than the pods' own entries: a shape
  // gains its first pod or loses its last, or the pod has volumes, is a DaemonSet's or was resized.
  [[nodiscard]] bool Update(std::span<const PodId> changed, Draft& draft);

 private:
  struct Entry {
    ShapeId shape = kNone;
    NodeId home = kNone;
    bool pending = false;

    bool operator==(const Entry&) const = default;
  };

  Entry Stored(PodId pod) const;
  std::optional<Entry> Current(PodId pod);
  void Count(PodId pod, const Entry& entry, int32_t delta, Draft& draft);

  const kube::Objects& objects_;
  Snapshot& snapshot_;
  std::unique_ptr<const ShapeFinder> shapes_;
};

}  // namespace plimsoll::autoscaler
