// Whether what is bought at first is all that is needed.

#include <memory>
#include <string>

#include "absl/algorithm/container.h"
#include "tests/simulation/checker.h"
#include "tests/simulation/relays.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Minutes;
using absl::Seconds;

// The pods fill ten nodes exactly. Left to itself, the scheduler spreads the small ones over all.
struct TightWorld : World {
  TightWorld() {
    scenario.duration = absl::Hours(2);
    AddGroup({.name = "a", .cpu = 8});
    for (int app = 0; app < 20; ++app) AddApp({"a-small-" + std::to_string(app), 2, 1000});
    AddApp({"large", 5, 8000});
  }
};

int Nominated(const Simulation& simulation) {
  return static_cast<int>(
      absl::c_count_if(simulation.cluster().objects().pods,
                       [](const kube::Pod& pod) { return !pod.nominated_node_name.empty(); }));
}

TEST_CASE("steered pods need no second purchase") {
  TightWorld world;
  world.habits.cluster.slow_node_start = Seconds(GENERATE(0, 200));
  world.habits.cloud.launch_gap = Seconds(GENERATE(0, 2));
  CheckedWorld checked(world);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.peak() == 10);
  CHECK(checked.simulation().cluster().evictions() == 0);
}

TEST_CASE("with steering off nothing is nominated, and more is bought") {
  TightWorld world;
  world.options.loop.steer_pods = false;
  int nominated = 0;
  CheckedWorld checked(
      world, {.after_change = [&](const Simulation& now) { nominated += Nominated(now); }});
  CHECK(checked.RunUntil(Minutes(8)) == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.peak() > 10);
  CHECK(nominated == 0);
}

TEST_CASE("a pod that is steered to a node that never starts takes room that comes elsewhere") {
  World world;
  world.scenario.duration = absl::Hours(1);
  world.habits.cluster.slow_node_start = Minutes(10);
  world.AddGroup({.name = "a", .nodes = 1});
  world.AddApp({"first", 1});
  world.AddApp({"second", 1});
  world.At(Minutes(5), kube::Scenario::Scale{"shop/first", 0});
  const auto simulation = world.Start();
  RunUntil(*simulation, Minutes(4));
  CHECK(Nominated(*simulation) == 1);
  RunUntil(*simulation, Minutes(5) + Seconds(10));
  CHECK(Pending(*simulation) == 0);
}

TEST_CASE("nominations are withdrawn once the loop has long been unable to plan") {
  struct Blind final : ClusterRelay {
    Blind(autoscaler::Cluster& cluster, const bool& is_blind)
        : ClusterRelay(cluster), blind(is_blind) {}
    Observation Observe() override {
      Observation seen = real.Observe();
      if (blind) seen.fresh = absl::UnavailableError("the watches are down");
      return seen;
    }

    const bool& blind;
  };
  TightWorld world;
  world.habits.cluster.slow_node_start = Minutes(10);
  bool blind = false;
  const auto simulation = world.Start({.wrap_cluster = [&](autoscaler::Cluster& cluster) {
    return std::make_unique<Blind>(cluster, blind);
  }});
  RunUntil(*simulation, Minutes(4));
  CHECK(Nominated(*simulation) == 45);
  blind = true;
  RunUntil(*simulation, Minutes(5));
  CHECK(Nominated(*simulation) == 0);
}

TEST_CASE("a restart while nodes start leaves every node usable and no pod behind") {
  TightWorld world;
  world.habits.cluster.slow_node_start = Minutes(1);
  CheckedWorld checked(world);
  while (Nominated(checked.simulation()) == 0) REQUIRE(checked.simulation().Step());
  checked.simulation().Restart();
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.peak() == 10);
}

}  // namespace
}  // namespace plimsoll::testing
