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

constexpr int kSeeds = 360;
constexpr Expander kExpanders[] = {Expander::kLeastCost,  Expander::kLeastWaste,
                                   Expander::kLeastNodes, Expander::kMostPods,
                                   Expander::kPriority,   Expander::kRandom};

// Successive seeds go through every expander, with and without balancing. Scale-down is off, so
// that every pod left pending is judged; shrink_property_test.cc has it on.
PlanOptions OptionsFor(int seed) {
  PlanOptions options;
  options.scale_up.expanders = {kExpanders[seed % 6]};
  options.scale_up.balance.enabled = seed / 6 % 2 == 1;
  options.scale_up.enforce_min_size = seed % 5 == 0;
  options.scale_up.group_priorities = {{"g1", 10}, {"g2", 20}, {"g3", 10}};
  options.scale_up.seed = seed;
  options.scale_down.enabled = false;
  if (seed % 7 == 0) options.totals.max_nodes = 9;
  return options;
}

ClusterState WithScaleUpsUpcoming(ClusterState state, const Plan& plan) {
  for (const ScaleUp& step : plan.scale_ups) {
    for (NodeGroup& group : state.groups) {
      if (group.name == step.node_group) group.upcoming += step.delta;
    }
  }
  return state;
}

TEST_CASE("a plan is feasible, within every limit, truthful, and the same at any thread count") {
  const int seed = GENERATE(range(0, kSeeds));
  const ClusterState state = testing::RandomCluster(seed);
  PlanOptions options = OptionsFor(seed);
  const Plan plan = MakePlan(state, options);
  CAPTURE(seed, Show(plan));
  const testing::Findings findings = testing::CheckPlan(state, options, plan);
  CHECK(findings.violations == std::vector<std::string>());
  CHECK(findings.missed == std::vector<std::string>());

  options.threads = 2;
  CHECK(Show(MakePlan(state, options)) == Show(plan));
}

TEST_CASE("a plan holds while nodes leave, groups are backed off and pods are expendable") {
  const int seed = GENERATE(range(0, kSeeds / 2));
  const ClusterState state = testing::RandomCluster(seed, {.spread = 45, .troubles = 20});
  const PlanOptions options = OptionsFor(seed);
  const Plan plan = MakePlan(state, options);
  CAPTURE(seed, Show(plan));
  const testing::Findings findings = testing::CheckPlan(state, options, plan);
  CHECK(findings.violations == std::vector<std::string>());
  CHECK(findings.missed == std::vector<std::string>());
}

TEST_CASE("a plan holds for pods that may not preempt, or need features or storage capacity") {
  const int seed = GENERATE(range(0, kSeeds));
  const ClusterState state =
      testing::RandomCluster(seed, {.ports = 30, .troubles = 30, .fine_points = 40, .resized = 30});
  const PlanOptions options = OptionsFor(seed);
  const Plan plan = MakePlan(state, options);
  CAPTURE(seed, Show(plan));
  const testing::Findings findings = testing::CheckPlan(state, options, plan);
  CHECK(findings.violations == std::vector<std::string>());
  CHECK(findings.missed == std::vector<std::string>());
}

TEST_CASE("growing groups to their minimum breaks no pod's spread") {
  const int seed = GENERATE(410, 470, 1517);
  const ClusterState state = testing::RandomCluster(seed, {.spread = 45, .troubles = 20});
  PlanOptions options = OptionsFor(seed);
  options.scale_up.enforce_min_size = true;
  const Plan plan = MakePlan(state, options);
  CAPTURE(seed, Show(plan));
  CHECK(testing::CheckPlan(state, options, plan).violations == std::vector<std::string>());
}

TEST_CASE("a cluster with enough pods to share among threads gets the same plan") {
  ClusterState state = testing::RandomCluster(GENERATE(1, 2), {.workloads = 12});
  const std::vector<kube::Pod> models = state.objects.pods;
  const size_t copies = 10'000 / models.size();
  for (kube::Pod pod : models) {
    pod.node_name.clear();
    const std::string name = pod.meta.name;
    for (size_t i = 0; i < copies; ++i) {
      pod.meta.name = absl::StrCat(name, "-", i);
      state.objects.pods.push_back(pod);
    }
  }
  const Plan plan = MakePlan(state);
  CHECK(!plan.placements.empty());
  CHECK((Show(MakePlan(state, {.threads = 2})) == Show(plan)));
}

TEST_CASE("planning again while the new nodes boot adds nothing") {
  const int seed = GENERATE(range(0, kSeeds));
  const ClusterState state = testing::RandomCluster(seed);
  const PlanOptions options = OptionsFor(seed);
  const Plan plan = MakePlan(state, options);
  const Plan again = MakePlan(WithScaleUpsUpcoming(state, plan), options);
  CAPTURE(seed, Show(plan), Show(again));
  CHECK(again.scale_ups.empty());
}

// Room for three pods of one cpu, in a group of one-cpu nodes under a quota of two.
ClusterState ThreePodsAndTwoNodes() {
  const kube::ResourceList one_cpu = {{"cpu", kube::Quantity::FromValue(1)}};
  kube::Node node = {.capacity = one_cpu};
  node.capacity["pods"] = kube::Quantity::FromValue(10);
  node.allocatable = node.capacity;
  ClusterState state = {.groups = {{.name = "g", .max_size = 3, .node_template = node}}};
  state.objects.quotas = {{.meta = {.name = "q"}, .soft = {{"cpu", kube::Quantity::FromValue(2)}}}};
  for (const char* name : {"a", "b", "c"}) {
    state.objects.pods.push_back(
        {{.name = name, .namespace_name = "shop"}, {.containers = {{.requests = one_cpu}}}});
  }
  return state;
}

TEST_CASE("the checker finds what is wrong with a plan") {
  ClusterState state = ThreePodsAndTwoNodes();
  Plan plan = MakePlan(state);
  REQUIRE(testing::CheckPlan(state, {}, plan).violations.empty());
  std::string expected;
  SECTION("two pods on a node for one") {
    plan.placements[1].new_node = plan.placements[0].new_node;
    expected = "NodeResourcesFit";
  }
  SECTION("a forgotten pod") {
    plan.unschedulable.clear();
    expected = "shop/c is listed 0 times";
  }
  SECTION("a node too many") {
    ++plan.scale_ups[0].delta;
    expected = "reaches 3, over the soft limit of 2; no pod goes to g#2";
  }
  SECTION("the wrong limit blamed") {
    plan.unschedulable[0].reasons = {{"g", "MaxSizeReached"}};
    expected = "MaxSizeReached is untrue";
  }
  SECTION("a pod that another node would take") {
    state.objects.quotas.clear();
    expected = "shop/c fits g#extra";
  }
  const testing::Findings findings = testing::CheckPlan(state, {}, plan);
  const std::string found =
      absl::StrJoin(findings.violations, "; ") + absl::StrJoin(findings.missed, "; ");
  CAPTURE(found);
  CHECK(found.find(expected) != std::string::npos);
}

}  // namespace
}  // namespace plimsoll::autoscaler
