// Holds the vector scans, and what is built on them, to plain loops.
#include <hwy/targets.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/scan.h"
#include "autoscaler/scheduling/scheduler.h"
#include "base/lookup.h"
#include "tests/kube/manifests.h"
#include "tests/scheduling/snapshot_of.h"
#include "tests/support/catch.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::autoscaler {
namespace {

Lanes Bit(size_t lane, bool set = true) { return Lanes{set} << lane; }

// Few values, so that ties and exact fits are common.
float Amount(testing::Dice& dice, float unit) {
  return static_cast<float>(dice.Between(-1, 4)) * unit;
}

void CheckRoomScan(testing::Dice& dice) {
  constexpr int kBlocks = 3;
  constexpr int kSeats = kBlocks * kLanes;
  const Amounts request = {Amount(dice, 250), Amount(dice, 1e9F)};
  const auto first = static_cast<uint32_t>(dice.Between(0, kSeats - 1));
  const auto end = static_cast<uint32_t>(dice.Between(static_cast<int>(first) + 1, kSeats));
  const size_t wanted = dice.Between(1, 60);
  std::vector<RoomBlock> blocks(kBlocks);
  std::vector<Lanes> hosts(kBlocks);
  std::vector<NodeId> expected_nodes;
  std::vector<float> expected_scores;
  uint32_t stop = end;
  for (uint32_t seat = 0; seat < kSeats; ++seat) {
    RoomBlock& block = blocks[seat / kLanes];
    const size_t i = seat % kLanes;
    block.cpu[i] = Amount(dice, 250);
    block.memory[i] = Amount(dice, 1e9F);
    block.slots[i] = Amount(dice, 1);
    block.per_cpu[i] = dice.OneOf<float>({50.0F / 3920, 50.0F / 7910});
    block.per_byte[i] = 50 / 13e9F;
    block.nodes[i] = 1000 - seat;
    const bool is_host = dice.Percent(80);
    hosts[seat / kLanes] |= Bit(i, is_host);
    if (i == 0 && expected_nodes.size() >= wanted) stop = std::min(stop, seat);
    if (!is_host || seat < first || seat >= stop || block.cpu[i] < request.cpu ||
        block.memory[i] < request.memory || block.slots[i] < 1)
      continue;
    expected_nodes.push_back(block.nodes[i]);
    expected_scores.push_back((block.cpu[i] - request.cpu) * block.per_cpu[i] +
                              (block.memory[i] - request.memory) * block.per_byte[i] +
                              block.slots[i] * RoomBlock::kPointsPerFreeSlot);
  }
  RoomSearch search = {blocks.data(), hosts.data(), request, request, first, end};
  std::vector<NodeId> nodes(wanted + kLanes);
  std::vector<float> scores(wanted + kLanes);
  nodes.resize(ScanRoom(search, wanted, nodes.data(), scores.data()));
  scores.resize(nodes.size());
  REQUIRE(nodes == expected_nodes);
  REQUIRE(scores == expected_scores);
  REQUIRE(search.next_seat == stop);
}

void CheckScoring(testing::Dice& dice) {
  constexpr float kUnlabelled = std::numeric_limits<float>::infinity();
  const size_t count = dice.Between(1, dice.OneOf<int>({3, 110}));
  std::vector<float> crowding;
  std::vector<float> scores;
  float least = kUnlabelled;
  float most = 0;
  // What lies past the end must make no difference.
  for (size_t i = 0; i < count + kLanes; ++i) {
    crowding.push_back(dice.OneOf<float>({0, 1.6F, 7.3F, i < count ? 7.3F : 99, kUnlabelled}));
    scores.push_back(Amount(dice, i < count ? 10 : 1000));
    if (i >= count || crowding[i] == kUnlabelled) continue;
    least = std::min(least, crowding[i]);
    most = std::max(most, crowding[i]);
  }
  std::vector<float> expected(scores.data(), scores.data() + count);
  for (size_t i = 0; i < count; ++i) {
    if (crowding[i] != kUnlabelled)
      expected[i] += 200 * (most == 0 ? 1 : (most + least - crowding[i]) / most);
  }
  AddSpreadShares(crowding.data(), count, 200, scores.data());
  REQUIRE(std::vector(scores.data(), scores.data() + count) == expected);
  const size_t best = std::max_element(expected.begin(), expected.end()) - expected.begin();
  REQUIRE(FirstHighest(scores.data(), count) == best);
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
      CheckScoring(dice);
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
    const DomainId any = dice.Between(0, 2 * most_domain);
    counts.Read([&](auto count_in) {
      REQUIRE(count_in(domain) == FindOr(expected, domain));
      REQUIRE(count_in(any) == FindOr(expected, any));
    });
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

// Nodes take turns in the pools "a" and "b". Each pod keeps to its pool, or with "" to none.
kube::Objects TwoPools(int nodes, const std::vector<std::string>& pools_of_pods) {
  const kube::Objects one = kube::Read(R"(
{apiVersion: v1, kind: Node, metadata: {name: n}, status: {capacity: {cpu: 4, pods: 110}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web},
 spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}
)");
  kube::Objects objects;
  for (int i = 0; i < nodes; ++i) {
    kube::Node& node = objects.nodes.emplace_back(one.nodes[0]);
    node.meta.name += std::to_string(i);
    node.meta.labels["pool"] = i % 2 == 0 ? "a" : "b";
  }
  for (const std::string& pool : pools_of_pods) {
    kube::Pod& pod = objects.pods.emplace_back(one.pods[0]);
    pod.meta.name += std::to_string(objects.pods.size());
    if (!pool.empty()) pod.spec.node_selector = {{"pool", pool}};
  }
  return objects;
}

TEST_CASE("the only node with room is found among more than the scheduler samples") {
  const kube::Objects objects = TwoPools(1100, {"a", "b", GENERATE("a", "")});
  const auto snapshot = SnapshotOf(objects);
  std::vector<NodeId> nodes(snapshot->nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  Draft draft(*snapshot);
  Scheduler scheduler(*snapshot, nodes);
  for (const NodeId node : nodes) draft.Cordon(node, 1);
  for (const NodeId node : nodes) {
    const Fork fork(draft);
    draft.Cordon(node, -1);
    REQUIRE(scheduler.Choose(draft, node % 2) == node);
    REQUIRE(scheduler.Choose(draft, 1 - node % 2) == kNone);
  }
}

TEST_CASE("pools are scanned apart, unless a pod may choose between them") {
  const bool may_choose = GENERATE(false, true);
  const kube::Objects objects = TwoPools(400, {"a", "b", may_choose ? "" : "a"});
  const auto snapshot = SnapshotOf(objects);
  const RoomTable table(*snapshot);
  std::set<NodeId> pools;
  for (uint32_t seat = 0; seat < 100; ++seat) pools.insert(table.NodeAt(seat) % 2);
  CHECK(pools.size() == (may_choose ? 2 : 1));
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
