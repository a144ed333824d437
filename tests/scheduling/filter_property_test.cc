#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/wording.h"
#include "tests/scheduling/snapshot_of.h"
#include "tests/support/catch.h"
#include "tests/support/random_cluster.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::autoscaler {
namespace {

// Makes the same random changes to a Draft and to the reference, and compares their verdicts.
class Walk {
 public:
  Walk(const ClusterState& state, int seed, std::map<std::string, int>& verdicts)
      : state_(state),
        snapshot_(SnapshotOf(state.objects, state.groups, 1 + seed % 2)),
        draft_(*snapshot_),
        model_({testing::ReferenceScheduler(state.objects), snapshot_->pending}),
        dice_(seed),
        verdicts_(verdicts) {}

  void Take(int steps, int depth) {
    for (int step = 0; step < steps; ++step) {
      const int roll = dice_.Between(0, 9);
      if (roll < 2) AddNode();
      if (roll == 2) RemoveNode();
      if (roll > 2 && roll < 7) Place();
      if (roll == 7) UnplaceOne();
      if (roll > 7 && depth < 3) TakeInFork(depth + 1);
      if (!model_.waiting.empty()) Compare(dice_.OneOf(model_.waiting));
    }
  }

 private:
  struct Model {
    testing::ReferenceScheduler scheduler;
    std::vector<PodId> waiting;
  };

  const kube::Pod& PodAt(PodId pod) const { return state_.objects.pods[pod]; }

  std::string NameOf(NodeId node) const {
    if (node < draft_.registered_count()) return state_.objects.nodes[node].meta.name;
    return "new-" + std::to_string(node);
  }

  std::vector<NodeId> LiveNodes() const {
    std::vector<NodeId> nodes;
    for (NodeId node = 0; node < draft_.node_count(); ++node) {
      if (!draft_.IsRemoved(node)) nodes.push_back(node);
    }
    return nodes;
  }

  void AddNode() {
    const TemplateId kind = dice_.Between(0, static_cast<int>(state_.groups.size()) - 1);
    model_.scheduler.AddNode(*state_.groups[kind].node_template, NameOf(draft_.AddNode(kind)));
  }

  void RemoveNode() {
    if (LiveNodes().empty()) return;
    const NodeId node = dice_.OneOf(LiveNodes());
    while (!draft_.Arrivals(node).empty()) Unplace(draft_.Arrivals(node).back());
    draft_.RemoveNode(node);
    model_.scheduler.RemoveNode(NameOf(node));
    if (node >= draft_.registered_count()) return;
    for (const PodId pod : snapshot_->Residents(node)) {
      if (!snapshot_->ShapeOf(pod).goes_with_node && !PodAt(pod).meta.deleted) {
        model_.waiting.push_back(pod);
      }
    }
  }

  // Whether it fits or not, since real clusters have pods that no longer would.
  void Place() {
    if (model_.waiting.empty() || LiveNodes().empty()) return;
    const PodId pod = dice_.OneOf(model_.waiting);
    const NodeId node = dice_.OneOf(LiveNodes());
    draft_.Place(pod, node);
    model_.scheduler.Bind(PodAt(pod), NameOf(node));
    std::erase(model_.waiting, pod);
  }

  void UnplaceOne() {
    const std::vector<PodId> placed = draft_.PlacedInOrder();
    if (!placed.empty()) Unplace(dice_.OneOf(placed));
  }

  void Unplace(PodId pod) {
    draft_.Unplace(pod);
    model_.scheduler.Unbind(PodAt(pod));
    model_.waiting.push_back(pod);
  }

  void TakeInFork(int depth) {
    const Model before = model_;
    const std::vector<PodId> order = draft_.PlacedInOrder();
    {
      Fork fork(draft_);
      Take(3, depth);
      if (dice_.Percent(40)) return fork.Commit();
    }
    model_ = before;
    REQUIRE(draft_.PlacedInOrder() == order);
  }

  void Compare(PodId pod) {
    const Shape& shape = snapshot_->ShapeOf(pod);
    for (const NodeId node : LiveNodes()) {
      const std::vector<std::string> refusers = model_.scheduler.Refusers(PodAt(pod), NameOf(node));
      const std::string expected = refusers.empty() ? "" : refusers.front();
      const std::string refuser = FilterName(FirstFailingFilter(draft_, shape, node));
      const bool fits = Fits(draft_, shape, node);
      ++verdicts_[expected];
      if (refuser == expected && fits == refusers.empty()) continue;
      CAPTURE(PodAt(pod).meta.name, NameOf(node), refusers, refuser, fits);
      FAIL("the filters disagree with the reference");
    }
  }

  const ClusterState& state_;
  const std::unique_ptr<const Snapshot> snapshot_;
  Draft draft_;
  Model model_;
  testing::Dice dice_;
  std::map<std::string, int>& verdicts_;
};

TEST_CASE("the filters agree with the reference as nodes and pods come and go") {
  std::map<std::string, int> verdicts;
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const ClusterState state = testing::RandomCluster(seed, {.taints = 15,
                                                             .affinity = 30,
                                                             .spread = 45,
                                                             .volumes = 40,
                                                             .oddities = 25,
                                                             .fine_points = 30,
                                                             .devices = 40});
    Walk(state, seed, verdicts).Take(20, 0);
  }
  for (auto filter = 0; filter < static_cast<int>(Filter::kUnsupported); ++filter) {
    const std::string name = FilterName(static_cast<Filter>(filter));
    CAPTURE(name);
    CHECK(verdicts[name] >= 20);
  }
}

}  // namespace
}  // namespace plimsoll::autoscaler
