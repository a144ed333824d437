#include <atomic>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "plimsoll/autoscaler/planner.h"
#include "tests/support/catch.h"
#include "tests/support/plan_checker.h"
#include "tests/support/plans.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::autoscaler {
namespace {

using testing::Show;
using Words = std::vector<std::string>;

constexpr int kShrinkSeeds = 400;
constexpr int kMostRounds = 12;

// With every third node on an old image. Even seeds have few pending pods, and so more to shrink.
ClusterState ClusterFor(int seed, testing::ClusterKnobs knobs = {.members = 4, .bound_pods = 6}) {
  if (seed % 2 == 0) knobs.pending_pods = 1;
  ClusterState state = testing::RandomCluster(seed, knobs);
  for (size_t i = 0; i < state.objects.nodes.size(); i += 3)
    state.objects.nodes[i].meta.labels["image"] = "old";
  return state;
}

// Every sixteen seeds go through each mix of consolidating, rolling and draining first.
PlanOptions ShrinkOptionsFor(int seed) {
  PlanOptions options;
  options.replace.consolidate = seed / 2 % 2 == 1;
  if (seed / 4 % 2 == 1) options.replace.roll = kube::ParseSelector("image=old").value();
  options.replace.terminate_before_launch = seed / 8 % 2 == 1;
  if (seed % 5 == 0) options.replace.min_saving = 0.3;
  if (seed % 7 == 0) options.totals.max_nodes = 9;
  return options;
}

Plan CheckedPlan(const ClusterState& state, const PlanOptions& options) {
  Plan plan = MakePlan(state, options);
  CAPTURE(Show(plan));
  CHECK(testing::CheckPlan(state, options, plan).violations == Words());
  return plan;
}

std::string Growth(const Plan& plan) {
  return Show({.scale_ups = plan.scale_ups, .unschedulable = plan.unschedulable});
}

TEST_CASE("a plan that shrinks is valid, and grows as it would without shrinking") {
  const int seed = GENERATE(range(0, kShrinkSeeds));
  CAPTURE(seed);
  const ClusterState state = seed % 3 == 0
                                 ? ClusterFor(seed, {.spread = 45, .budgets = 60, .troubles = 15})
                                 : ClusterFor(seed);
  const PlanOptions options = ShrinkOptionsFor(seed);
  const PlanOptions only_growth = {.scale_down = {.enabled = false}, .totals = options.totals};
  CHECK(Growth(CheckedPlan(state, options)) == Growth(MakePlan(state, only_growth)));
}

TEST_CASE("a plan is valid for pods that are resized or unready, and keeps local volumes") {
  const int seed = GENERATE(range(0, kShrinkSeeds));
  CAPTURE(seed);
  CheckedPlan(ClusterFor(seed, {.members = 4,
                                .bound_pods = 6,
                                .budgets = 60,
                                .troubles = 15,
                                .fine_points = 35,
                                .resized = 40}),
              ShrinkOptionsFor(seed));
}

TEST_CASE("a search that is shared among threads finds the same plan") {
  const int seed = GENERATE(2, 3, 6, 7, 10, 11, 14, 15);
  CAPTURE(seed);
  constexpr size_t kEnoughNodes = 48;
  ClusterState state;
  for (int draw = seed; state.objects.nodes.size() < kEnoughNodes; draw += 100) {
    state = ClusterFor(draw, {.groups = 6, .members = 16, .workloads = 12, .bound_pods = 24});
  }
  PlanOptions options = ShrinkOptionsFor(seed);
  options.scale_down.utilization_threshold = 0;  // Leaves the nodes to consolidation.
  const Plan plan = CheckedPlan(state, options);
  CHECK(testing::ChangesNodes(plan));
  for (const int threads : {2, 3}) {
    options.threads = threads;
    CHECK(Show(MakePlan(state, options)) == Show(plan));
  }
}

// The names that a plan's new nodes register under. A roll owes its group a node, needed or not,
// so those are left out.
std::set<std::string> BoughtForPods(const ClusterState& state, const Plan& plan,
                                    const std::string& prefix) {
  std::map<std::string, int> numbered;
  for (const NodeGroup& group : state.groups) numbered[group.name] = group.upcoming;
  std::set<std::string> names;
  const auto note = [&](const std::vector<ScaleUp>& ups, bool roll) {
    for (const ScaleUp& up : ups) {
      for (int i = 0; i < up.delta; ++i) {
        const int number = numbered[up.node_group]++;
        if (!roll) names.insert(absl::StrCat(prefix, "-", up.node_group, "-", number));
      }
    }
  };
  note(plan.scale_ups, false);
  for (const Replacement& swap : plan.replacements) note(swap.add, swap.roll);
  return names;
}

TEST_CASE("a plan applied and planned again changes nothing back") {
  const int seed = GENERATE(range(0, kShrinkSeeds));
  ClusterState state = ClusterFor(seed);
  const PlanOptions options = ShrinkOptionsFor(seed);
  Plan plan = MakePlan(state, options);
  for (int round = 1; testing::ChangesNodes(plan); ++round) {
    CAPTURE(seed, round, Show(plan));
    REQUIRE(round <= kMostRounds);
    const ClusterState next = testing::Applied(state, plan, absl::StrCat("round", round));
    const Plan again = CheckedPlan(next, options);
    CAPTURE(Show(again));
    // Only pods that were left pending are a reason to grow, or to pay more.
    CHECK((again.scale_ups.empty() || !plan.unschedulable.empty()));
    CHECK((!plan.scale_ups.empty() || testing::CostOf(next) <= testing::CostOf(state) + 1e-9));
    state = next;
    plan = again;
  }
}

// No step counts on another's new nodes, as they may never come. Once they have, a node that was
// needed may be so no longer.
TEST_CASE("the next plan seldom removes a node that was bought for pods") {
  std::set<int> seeds;
  for (int seed = 0; seed < kShrinkSeeds; ++seed) {
    const ClusterState state = ClusterFor(seed);
    const PlanOptions options = ShrinkOptionsFor(seed);
    const Plan plan = MakePlan(state, options);
    const std::set<std::string> bought = BoughtForPods(state, plan, "new");
    const Plan again = MakePlan(testing::Applied(state, plan, "new"), options);
    for (const ScaleDown& down : again.scale_downs) {
      if (bought.contains(down.node)) seeds.insert(seed);
    }
  }
  CAPTURE(seeds);
  CHECK(seeds.size() <= kShrinkSeeds / 100);
}

TEST_CASE("a plan that is cut short at any point is valid") {
  const int seed = GENERATE(range(0, kShrinkSeeds / 2));
  CAPTURE(seed);
  PlanOptions options = ShrinkOptionsFor(seed);
  options.replace.consolidate = true;
  std::atomic<int> ticks = 0;
  options.clock = [&] { return absl::FromUnixSeconds(++ticks); };
  options.scale_down.timeout = absl::Seconds(seed % 7);
  options.replace.single_node_timeout = absl::Seconds(seed % 5);
  options.replace.multi_node_timeout = absl::Seconds(seed % 3 * 2);
  const ClusterState state = ClusterFor(seed);
  const Plan plan = CheckedPlan(state, options);
  options.clock = nullptr;
  if (!plan.truncated) CHECK(Show(plan) == Show(MakePlan(state, options)));
}

// Two nodes of group g, each with one small pod of a budget that allows one eviction.
ClusterState TwoIdleNodes() {
  const kube::ResourceList size = {{"cpu", kube::Quantity::FromValue(4)},
                                   {"memory", kube::Quantity::FromValue(4)},
                                   {"pods", kube::Quantity::FromValue(4)}};
  const kube::Node model = {.capacity = size, .allocatable = size};
  ClusterState state = {
      .groups = {{.name = "g", .max_size = 9, .members = {"a", "b"}, .node_template = model}}};
  state.groups[0].price_per_hour = 1;
  for (const std::string& name : state.groups[0].members) {
    state.objects.nodes.emplace_back(model).meta.name = name;
    kube::Pod pod = {.meta = {.name = name, .namespace_name = "shop"}, .node_name = name};
    pod.meta.controller = {"ReplicaSet", "web"};
    state.objects.pods.push_back(pod);
  }
  state.objects.budgets = {{.meta = {.name = "web", .namespace_name = "shop"},
                            .selector = kube::Selector(),
                            .disruptions_allowed = 1}};
  return state;
}

TEST_CASE("the checker finds what is wrong with a removal") {
  ClusterState state = TwoIdleNodes();
  const PlanOptions options = {.replace = {.consolidate = true}};
  Plan plan = CheckedPlan(state, options);
  REQUIRE(plan.scale_downs.size() == 1);
  const Replacement swap = {{plan.kept.at(0).node}, {{"g", 1}}};
  std::string expected;
  SECTION("a displaced pod with no place") {
    plan.placements.clear();
    expected = "is listed 0 times";
  }
  SECTION("an idle node with no reason") {
    plan.kept.clear();
    expected = "is kept 0 times";
  }
  SECTION("a group below its minimum") {
    state.groups[0].min_size = 2;
    expected = "g falls to 1";
  }
  SECTION("a local volume that is lost") {
    const kube::Selector name =
        kube::ParseSelector("metadata.name=" + plan.scale_downs[0].node).value();
    state.objects.volumes = {{.meta = {.name = "disk"},
                              .node_affinity = kube::NodeSelector{{.fields = name}},
                              .claim = "shop/data"}};
    expected = "goes with the data of disk";
  }
  SECTION("a needless swap") {
    plan.replacements = {swap};
    expected = GENERATE("saves too little", "no pod goes to g#0", "allows 1 evictions, not 2");
  }
  SECTION("a launch into room that a scale-down frees") {
    state.groups[0].max_size = 2;
    plan.replacements = {swap};
    expected = "the overlap reaches 3";
  }
  SECTION("a swap that ends past a soft limit") {
    state.objects.quotas = {
        {.meta = {.name = "q"}, .soft = {{"nodes", kube::Quantity::FromValue(2)}}}};
    plan.replacements = {{swap.remove, {{"g", 2}}}};
    expected = "replacement reaches 3";
  }
  const std::string found =
      absl::StrJoin(testing::CheckPlan(state, options, plan).violations, "; ");
  CAPTURE(found);
  CHECK(found.find(expected) != std::string::npos);
}

}  // namespace
}  // namespace plimsoll::autoscaler
