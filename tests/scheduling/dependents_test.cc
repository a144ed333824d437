#include "autoscaler/scaledown/dependents.h"

#include <numeric>
#include <vector>

#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/scheduler.h"
#include "tests/scheduling/snapshot_of.h"
#include "tests/support/catch.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::autoscaler {
namespace {

bool PlacementsHoldInOrder(const Draft& draft) {
  Draft replay(draft.snapshot());
  for (NodeId node = 0; node < draft.node_count(); ++node) {
    if (draft.IsRemoved(node)) replay.RemoveNode(node);
  }
  for (const PodId pod : draft.PlacedInOrder()) {
    if (!Fits(replay, draft.snapshot().ShapeOf(pod), draft.PlaceOf(pod))) return false;
    replay.Place(pod, draft.PlaceOf(pod));
  }
  return true;
}

TEST_CASE("once its dependents are checked again, the placements hold without a node") {
  int mended = 0;
  int kept_turn = 0;
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const ClusterState state = testing::RandomCluster(
        seed, {.members = 4, .bound_pods = 8, .pending_pods = 20, .affinity = 15, .spread = 60});
    const auto snapshot = SnapshotOf(state.objects);
    std::vector<NodeId> nodes(snapshot->nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    Draft draft(*snapshot);
    Scheduler scheduler(*snapshot, nodes);
    for (const PodId pod : snapshot->pending) {
      if (const NodeId node = scheduler.Choose(draft, pod); node != kNone) draft.Place(pod, node);
    }
    const Dependents dependents(*snapshot);
    for (const NodeId node : nodes) {
      const std::vector<PodId> unplaced = draft.Arrivals(node);
      for (const PodId pod : unplaced) draft.Unplace(pod);
      draft.RemoveNode(node);
      mended += PlacementsHoldInOrder(draft) ? 0 : 1;
      const std::vector<PodId> pods = dependents.Find(draft, {node}, unplaced, {});
      const uint32_t turn = pods.empty() ? 0 : draft.TurnOf(pods.front());
      dependents.Recheck(draft, pods);
      REQUIRE(PlacementsHoldInOrder(draft));
      kept_turn += !pods.empty() && draft.TurnOf(pods.front()) == turn ? 1 : 0;
    }
  }
  CHECK(mended > 20);
  CHECK(kept_turn > 20);
}

}  // namespace
}  // namespace plimsoll::autoscaler
