#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/plan_checker.h"
#include "tests/support/plans.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::story {
namespace {

const std::vector<std::string> kThreeZones = {"a", "b", "c"};

// Three sizes of node in each zone, the larger a little cheaper for each cpu.
Cluster NodesOfThreeSizes(const std::vector<std::string>& zones) {
  Cluster cluster;
  for (const std::string& zone : zones) {
    for (const int cpus : {4, 16, 32}) {
      const std::string size = absl::StrCat(cpus);
      cluster.Group(zone + size, cpus, 0.1 + cpus * 0.05, {{kZone, zone}, {"size", size}});
    }
  }
  return cluster;
}

kube::Pod WithMemory(kube::Pod pod, int mebibytes) {
  pod.spec.containers[0].requests["memory"] = Q(absl::StrCat(mebibytes, "Mi"));
  return pod;
}

kube::Pod OddlySized(int number, testing::Dice& dice) {
  const int tenths = dice.Between(2, 70);
  return WithMemory(App(absl::StrCat("app", number), absl::StrCat(tenths * 100, "m")),
                    tenths * dice.Between(100, 700));
}

void AddOddPods(testing::Dice& dice, Cluster& cluster) {
  for (int app = 0; app < 20; ++app) {
    const kube::Pod pod = OddlySized(app, dice);
    cluster.Pending(dice.Between(3, 20), pod);
  }
}

// Some are spread over zones and hosts, and a quota holds back the cheapest nodes.
Cluster BurstUnderQuota(int seed) {
  testing::Dice dice(seed);
  Cluster cluster = NodesOfThreeSizes(kThreeZones);
  for (int app = 0; app < 12; ++app) {
    kube::Pod pod = OddlySized(app, dice);
    if (app % 4 == 0) pod = Spread(Spread(pod, kZone), kHost, 2);
    if (app % 4 == 1) pod = Only(pod, {{kZone, kThreeZones[app % 3]}});
    cluster.Pending(dice.Between(3, 15), pod);
  }
  cluster.Quota("large", "size=32", {{"nodes", Q("4")}});
  if (seed % 2 == 0) cluster.Quota("all", "size", {{"cpu", Q("320")}});
  return cluster;
}

double PriceOfNewNodes(Cluster& cluster, const Plan& plan) {
  double price = 0;
  for (const auto& [group, nodes] : Added(plan))
    price += *cluster.GroupNamed(group).price_per_hour * nodes;
  return price;
}

TEST_CASE("nodes for many kinds of pod cost little more than the lower bound") {
  double prices = 0;
  double bounds = 0;
  for (int seed = 0; seed < 10; ++seed) {
    testing::Dice dice(seed);
    Cluster cluster = NodesOfThreeSizes({"a"});
    AddOddPods(dice, cluster);
    const Plan plan = cluster.MakePlan();
    REQUIRE(plan.unschedulable.empty());
    prices += PriceOfNewNodes(cluster, plan);
    bounds += plan.price_lower_bound.value_or(0);
  }
  CHECK(prices < 1.02 * bounds);
}

TEST_CASE("a tight packing keeps to spread, selectors and quotas, and leaves no pod that fits") {
  const Cluster cluster = BurstUnderQuota(GENERATE(range(0, 20)));
  const Plan plan = cluster.MakePlan();
  CAPTURE(testing::Show(plan));
  const testing::Findings findings = testing::CheckPlan(cluster.state, cluster.options, plan);
  CHECK(findings.violations == Words());
  CHECK(findings.missed == Words());
}

TEST_CASE("the order of the pending pods changes nothing") {
  Cluster cluster = BurstUnderQuota(GENERATE(range(0, 4)));
  for (const std::string& zone : kThreeZones)
    cluster.Pending(7, Only(App("twin-" + zone, "3"), {{kZone, zone}}));
  const std::string plan = testing::Show(cluster.MakePlan());
  std::reverse(cluster.state.objects.pods.begin(), cluster.state.objects.pods.end());
  CHECK(testing::Show(cluster.MakePlan()) == plan);
}

TEST_CASE("nothing more is bought while tightly packed nodes boot") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  Cluster cluster = BurstUnderQuota(seed);
  const Plan plan = cluster.MakePlan();
  for (const auto& [group, nodes] : Added(plan)) cluster.GroupNamed(group).upcoming = nodes;
  const Plan again = cluster.MakePlan();
  CHECK(Added(again) == Counts());
  CHECK(again.placements.size() >= plan.placements.size());
}

TEST_CASE("one more pod buys little while tightly packed nodes boot") {
  double first = 0;
  double second = 0;
  for (int seed = 0; seed < 10; ++seed) {
    testing::Dice dice(seed);
    Cluster cluster = NodesOfThreeSizes({"a"});
    AddOddPods(dice, cluster);
    const Plan plan = cluster.MakePlan();
    first += PriceOfNewNodes(cluster, plan);
    for (const auto& [group, nodes] : Added(plan)) cluster.GroupNamed(group).upcoming = nodes;
    cluster.Pending(1, App("late", "1"));
    second += PriceOfNewNodes(cluster, cluster.MakePlan());
  }
  CHECK(second < 0.02 * first);
}

TEST_CASE("a tight packing is shared among equal zones") {
  testing::Dice dice(GENERATE(range(0, 5)));
  Cluster cluster = NodesOfThreeSizes(kThreeZones);
  AddOddPods(dice, cluster);
  Counts added = Added(cluster.MakePlan());
  const auto [least, most] = std::minmax({added["a32"], added["b32"], added["c32"]});
  CHECK(most > 0);
  CHECK(most - least <= 1);
}

TEST_CASE("a tight packing buys nothing from a cheaper group of lower rank") {
  testing::Dice dice(1);
  Cluster cluster = NodesOfThreeSizes({"a"});
  cluster.Group("bargain", 32, 0.5);
  cluster.options.scale_up.expanders = {Expander::kPriority, Expander::kLeastCost};
  cluster.options.scale_up.group_priorities = {{"a4", 9}, {"a16", 9}, {"a32", 9}, {"bargain", 1}};
  AddOddPods(dice, cluster);
  CHECK(!Added(cluster.MakePlan()).contains("bargain"));
}

TEST_CASE("a scarce node is the largest, though putting small pods first loses in another pool") {
  testing::Dice dice(1);
  Cluster cluster = NodesOfThreeSizes(kThreeZones);
  for (int app = 0; app < 20; ++app)
    cluster.Pending(20, Only(OddlySized(app, dice), {{"size", "32"}}));

  cluster.Group("scarce4", 4, 1, {{"pool", "scarce"}});
  cluster.Group("scarce8", 8, 3, {{"pool", "scarce"}});
  cluster.Quota("one", "pool=scarce", {{"nodes", Q("1")}});
  cluster.Pending(8, Only(App("job", "1"), {{"pool", "scarce"}}));

  // The smaller pods would take the memory that is left.
  cluster.Group("full", 9, 1, {{"pool", "full"}}).max_size = 1;
  cluster.Node("n", "full", {WithMemory(App("cache", "1"), 32 << 10)});
  cluster.Pending(2, Only(WithMemory(App("small", "100m"), 2048), {{"pool", "full"}}));
  cluster.Pending(8, Only(WithMemory(App("large", "1"), 512), {{"pool", "full"}}));

  CHECK(Left(cluster.MakePlan()) == Counts{{"small", 2}});
}

}  // namespace
}  // namespace plimsoll::story
