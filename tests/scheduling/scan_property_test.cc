// Holds the vector scans, and what is built on them, to plain loops.
#include <hwy/targets.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/scan.h"
#include "autoscaler/scheduling/scheduler.h"
#include "tests/kube/manifests.h"
#include "tests/scheduling/snapshot_of.h"
#include "tests/support/catch.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::autoscaler {
namespace {

Lanes Bit(size_t lane, bool set = true) { return Lanes{set} << lane; }

void CheckRoomScan(testing::Dice& dice) {
  // Few values, so that ties and exact fits are common.
  const auto amount = [&](float unit) { return static_cast<float>(dice.Between(-1, 4)) * unit; };
  const Amounts request = {amount(250), amount(1e9F)};
  RoomBlock block;
  Lanes with_room = 0;
  Lanes among = Bit(dice.Between(0, kLanes - 1));
  std::vector<float> expected;
  for (size_t i = 0; i < kLanes; ++i) {
    block.cpu[i] = amount(250);
    block.memory[i] = amount(1e9F);
    block.slots[i] = amount(1);
    block.per_cpu[i] = dice.OneOf<float>({50.0F / 3920, 50.0F / 7910});
    block.per_byte[i] = 50 / 13e9F;
    with_room |= Bit(
        i, block.cpu[i] >= request.cpu && block.memory[i] >= request.memory && block.slots[i] >= 1);
    among |= Bit(i, dice.Percent(30));
    expected.push_back((block.cpu[i] - request.cpu) * block.per_cpu[i] +
                       (block.memory[i] - request.memory) * block.per_byte[i] +
                       block.slots[i] * RoomBlock::kPointsPerFreeSlot);
  }
  std::vector<float> scores(kLanes);
  REQUIRE(ScanRoom(block, request, request, scores.data()) == with_room);
  REQUIRE(scores == expected);

  for (size_t i = 0; i < kLanes; ++i) {
    if ((among & Bit(i)) == 0) expected[i] = std::numeric_limits<float>::lowest();
  }
  const size_t best = std::max_element(expected.begin(), expected.end()) - expected.begin();
  REQUIRE(BestLane(scores.data(), among) == best);
}

void CheckAtLeast(testing::Dice& dice) {
  const std::vector<int64_t> values = {
      -(int64_t{1} << 62), -1, 0, 1, int64_t{1} << 31, (int64_t{1} << 40) - 1, int64_t{1} << 40};
  const int64_t least = dice.OneOf(values);
  std::vector<int64_t> amounts(dice.Between(0, kLanes));
  Lanes expected = 0;
  for (size_t i = 0; i < amounts.size(); ++i) {
    amounts[i] = dice.OneOf(values);
    expected |= Bit(i, amounts[i] >= least);
  }
  REQUIRE(AtLeast(amounts.data(), amounts.size(), least) == expected);
}

TEST_CASE("each instruction set that the processor has scans as a plain loop does") {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    testing::Dice dice(1);
    for (int round = 0; round < 300; ++round) {
      CheckRoomScan(dice);
      CheckAtLeast(dice);
    }
  }
}

TEST_CASE("counts by domain are the same in slots and out of them") {
  const int most_domain = GENERATE(3, 200, 5000);
  testing::Dice dice(most_domain);
  DomainCounts counts(/*needs_minimum=*/true);
  std::map<DomainId, int32_t> expected;
  for (int step = 0; step < 1000; ++step) {
    const DomainId domain = dice.Between(0, most_domain);
    const int32_t delta = expected.contains(domain) && dice.Percent(50) ? -1 : 1;
    counts.Add(domain, delta);
    if ((expected[domain] += delta) == 0) expected.erase(domain);
    REQUIRE(counts.occupied() == std::ssize(expected));
    REQUIRE(std::all_of(expected.begin(), expected.end(), [&](const auto& entry) {
      return counts.Get(entry.first) == entry.second;
    }));
  }
}

TEST_CASE("the scheduler finds a node exactly when some node passes the filters") {
  int placed = 0;
  int refused = 0;
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const ClusterState state = testing::RandomCluster(
        seed, {.members = 70, .bound_pods = 2, .pending_pods = 60, .affinity = 30, .spread = 45});
    const auto snapshot = SnapshotOf(state.objects);
    std::vector<NodeId> nodes(snapshot->nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    Draft draft(*snapshot);
    Scheduler scheduler(*snapshot, nodes);
    for (NodeId node = 0; node < nodes.size(); node += 3) draft.RemoveNode(node);
    for (const PodId pod : snapshot->pending) {
      const auto fits = [&](NodeId node) {
        return !draft.IsRemoved(node) && Fits(draft, snapshot->ShapeOf(pod), node);
      };
      const NodeId chosen = scheduler.Choose(draft, pod);
      REQUIRE((chosen == kNone ? std::none_of(nodes.begin(), nodes.end(), fits) : fits(chosen)));
      if (chosen != kNone) draft.Place(pod, chosen);
      ++(chosen == kNone ? refused : placed);
    }
  }
  CHECK(std::min(placed, refused) > 200);
}

TEST_CASE("a node that is one byte short is not chosen, though its memory rounds to enough") {
  const kube::Objects objects = kube::Read(R"(
{apiVersion: v1, kind: Node, metadata: {name: short},
 status: {capacity: {cpu: 64, memory: 17179869183, pods: 110}}}
---
{apiVersion: v1, kind: Node, metadata: {name: enough},
 status: {capacity: {cpu: 1, memory: 16Gi, pods: 110}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web},
 spec: {containers: [{name: main, resources: {requests: {cpu: 1, memory: 16Gi}}}]}}
)");
  const auto snapshot = SnapshotOf(objects);
  CHECK(Scheduler(*snapshot, {0, 1}).Choose(Draft(*snapshot), 0) == 1);
}

}  // namespace
}  // namespace plimsoll::autoscaler
