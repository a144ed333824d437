#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::story {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();

// In thousandths, or kNoBound.
int64_t Bound(const Cluster& cluster) {
  return std::llround(cluster.MakePlan().price_lower_bound.value_or(-1) * 1000);
}
constexpr int64_t kNoBound = -1000;

kube::Pod Sized(int cpus, int gibibytes) {
  kube::Pod pod = App(absl::StrCat("app", cpus, "x", gibibytes), absl::StrCat(cpus));
  pod.spec.containers[0].requests["memory"] = Q(absl::StrCat(gibibytes, "Gi"));
  return pod;
}

// Twelve pods that waste a quarter of a small node, and fill a large one.
Cluster TwoSizes() {
  Cluster cluster;
  cluster.Group("large", 12, 3.5);
  cluster.Group("small", 4, 1, {{"size", "small"}});
  cluster.Pending(12, App("web", "3"));
  return cluster;
}

TEST_CASE("the lower bound knows that pods do not divide") { CHECK(Bound(TwoSizes()) == 10'500); }

TEST_CASE("a group that is priced out of reach leaves the lower bound as it is") {
  Cluster cluster = TwoSizes();
  cluster.Group("never", 8, GENERATE(1e24, 1e300));
  CHECK(Bound(cluster) == 10'500);
}

TEST_CASE("the lower bound keeps to what may be bought for each pod") {
  Cluster cluster = TwoSizes();
  SECTION("a node selector") {
    cluster.Pending(2, Only(App("db", "3"), {{"size", "small"}}));
    CHECK(Bound(cluster) == 12'500);
  }
  SECTION("a group's maximum size") {
    cluster.GroupNamed("large").max_size = 1;
    CHECK(Bound(cluster) == 11'500);
  }
  SECTION("a DaemonSet's share of each node") {
    kube::Pod agent = App("agent", "1");
    agent.meta.controller->kind = "DaemonSet";
    cluster.Node("n1", "large", {agent, App("db", "11")});
    cluster.Node("n2", "small", {agent, App("db", "3")});
    CHECK(Bound(cluster) == 12'000);
  }
}

TEST_CASE("the lower bound counts room that is there or on its way as free") {
  Cluster cluster = TwoSizes();
  cluster.Node("n", "large");
  CHECK(Bound(cluster) == 7000);
  cluster.GroupNamed("large").upcoming = 1;
  CHECK(Bound(cluster) == 3500);
  cluster.GroupNamed("large").upcoming = 2;
  CHECK(Bound(cluster) == kNoBound);
}

TEST_CASE("the lower bound is for the pods that the plan places") {
  Cluster cluster;
  cluster.Group("g", 4, 1).max_size = 3;
  cluster.Pending(100, App("web", "1"));
  CHECK(Bound(cluster) == 3000);
}

TEST_CASE("one kind of node is bought whole") {
  Cluster cluster;
  cluster.Group("g", 4, 1);
  cluster.Pending(5, App("web", "1"));
  CHECK(Bound(cluster) == 2000);
}

TEST_CASE("a plan has no lower bound where it would mean nothing") {
  Cluster cluster = TwoSizes();
  SECTION("a group has no price") { cluster.GroupNamed("small").price_per_hour.reset(); }
  SECTION("a group grows to its minimum size") {
    cluster.GroupNamed("small").min_size = 2;
    cluster.options.scale_up.enforce_min_size = true;
  }
  CHECK(Bound(cluster) == kNoBound);
}

struct Amounts {
  int cpus = 0;
  int gibibytes = 0;
};

// The least price of new nodes for the pods, beside one empty node of `spare` cpus. Sets of pods
// are bit masks.
double CheapestPurchase(const std::vector<Amounts>& pods, const std::vector<NodeGroup>& groups,
                        int spare) {
  const uint32_t all = (1U << pods.size()) - 1;
  const auto holds = [&](int cpus, uint32_t set) {
    Amounts left = {cpus, 4 * cpus};
    for (size_t i = 0; i < pods.size(); ++i) {
      if ((set >> i & 1U) != 0)
        left = {left.cpus - pods[i].cpus, left.gibibytes - pods[i].gibibytes};
    }
    return left.cpus >= 0 && left.gibibytes >= 0;
  };
  std::vector<double> least(all + 1, kImpossible);
  double best = kImpossible;
  for (uint32_t set = 1; set <= all; ++set) {
    for (const NodeGroup& group : groups) {
      if (holds(std::stoi(group.name), set))
        least[set] = std::min(least[set], *group.price_per_hour);
    }
    for (uint32_t part = (set - 1) & set; part > set / 2; part = (part - 1) & set)
      least[set] = std::min(least[set], least[part] + least[set ^ part]);
    if (holds(spare, all ^ set)) best = std::min(best, least[set]);
  }
  return best;
}

TEST_CASE("the lower bound is never above the best that a full search finds") {
  double bounds = 0;
  double bests = 0;
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    testing::Dice dice(seed);
    Cluster cluster;
    for (const int cpus : {4, 6, 8})
      cluster.Group(absl::StrCat(cpus), cpus, cpus * dice.Between(8, 12) / 200.0);
    const int spare = dice.Between(0, 1) * 4;
    if (spare > 0) cluster.Node("n", "4");
    std::vector<Amounts> pods;
    for (int i = dice.Between(5, 9); i > 0; --i) {
      pods.push_back({dice.Between(1, 5), dice.Between(1, 5) * 4});
      cluster.Pending(1, Sized(pods.back().cpus, pods.back().gibibytes));
    }
    const double best = CheapestPurchase(pods, cluster.state.groups, spare);
    const double bound = cluster.MakePlan().price_lower_bound.value_or(0);
    REQUIRE(bound <= best + 1e-9);
    bounds += bound;
    bests += best;
  }
  CHECK(bounds >= 0.95 * bests);
}

// They have too many patterns to search.
TEST_CASE("the lower bound holds for large nodes with many kinds of pod") {
  const int seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  testing::Dice dice(seed);
  Cluster cluster;
  cluster.Group("exact", 96, 1);
  cluster.Group("dear", 96, 2);
  // Cuts five nodes into pieces, so five is the least.
  for (int node = 0; node < 5; ++node) {
    for (int cpus = 96; cpus > 0;) {
      const int piece = std::min(cpus, dice.Between(1, 12));
      cluster.Pending(1, Sized(piece, dice.Between(1, 4) * piece));
      cpus -= piece;
    }
  }
  CHECK(Bound(cluster) == 5000);
}

}  // namespace
}  // namespace plimsoll::story
