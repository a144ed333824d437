// Each habit of the simulated cloud shows as it does on the real cloud that has it.
#include <string>
#include <vector>

#include "cloudprovider/simulated/simulated_cloud.h"
#include "tests/support/booted_nodes.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Seconds;
using cloudprovider::CloudHabits;
using cloudprovider::Instance;

// One empty group, "a", whose machines boot in 30 seconds.
struct CloudWithHabits final : Clock {
  explicit CloudWithHabits(CloudHabits habits)
      : cloud(*this, {.boot_delay = Seconds(30), .habits = habits}) {
    REQUIRE(cloud.AddGroup({{"a", 0, 10}}).ok());
  }
  absl::Time Now() const override { return absl::UnixEpoch() + Seconds(second); }
  void SleepUntil(absl::Time) override {}

  void Grow(int delta) { REQUIRE(cloud.IncreaseSize("a", delta).ok()); }
  void Delete(const std::string& id) { REQUIRE(cloud.DeleteNodes("a", {{id, id}}).ok()); }
  std::vector<Instance> Listed() { return cloud.Instances("a").value(); }
  int Target() { return cloud.TargetSize("a").value(); }
  // "TARGET/INSTANCES " at each time.
  std::string Sizes(const std::vector<int>& seconds) {
    std::string text;
    for (const int at : seconds) {
      second = at;
      text += std::to_string(Target()) + "/" + std::to_string(Listed().size()) + " ";
    }
    return text;
  }

  int second = 0;
  cloudprovider::SimulatedCloud cloud;
};

TEST_CASE("reads lag in each of four ways") {
  using Lag = CloudHabits::Lag;
  const auto [lag, sizes] = GENERATE(table<Lag, std::string>({
      {Lag::kSteady, "0/0 0/0 0/0 2/2 "},
      {Lag::kCache, "0/0 0/0 2/2 2/2 "},
      {Lag::kAfterWrite, "2/2 0/0 0/0 2/2 "},
      {Lag::kInstances, "2/0 2/0 2/0 2/2 "},
  }));
  CloudWithHabits world({.stale_for = Seconds(60), .lag = lag});
  world.second = 20;
  world.Grow(2);
  CHECK(world.Sizes({20, 40, 60, 80}) == sizes);
}

TEST_CASE("the target counts the machines that have been made so far") {
  CloudWithHabits world({.launch_gap = Seconds(8)});
  world.Grow(3);
  CHECK(world.cloud.NextChange() == world.Now() + Seconds(8));
  CHECK(world.Sizes({0, 7, 8, 16}) == "1/1 1/1 2/2 3/3 ");
}

TEST_CASE("a terminating instance stays listed with no state, outside the target") {
  const bool linger = GENERATE(false, true);
  CloudWithHabits world({.termination_delay = Seconds(100), .nodes_linger = linger});
  world.Grow(1);
  world.second = 50;
  world.Delete(world.Listed()[0].id);
  CHECK(world.Listed()[0].state == Instance::State::kUnspecified);
  world.cloud.ForEachMachine(
      [&](const auto&, const auto& machine) { CHECK(machine.HasKubelet(world.Now()) == linger); });
  CHECK(world.Sizes({50, 149, 150}) == "0/1 0/1 0/0 ");
}

TEST_CASE("what a silent stock-out leaves unfilled stays, falls back or comes late") {
  const auto [habits, sizes] = GENERATE(table<CloudHabits, std::string>({
      {CloudHabits{}, "2/0 2/0 2/0 "},
      {CloudHabits{.target_falls_back_after = Seconds(5)}, "2/0 0/0 0/0 "},
      {CloudHabits{.delivers_late = true}, "2/0 2/0 2/2 "},
  }));
  CloudWithHabits world(habits);
  REQUIRE(world.cloud.RunOutOfStock("a", world.Now() + Seconds(60), /*silently=*/true).ok());
  world.Grow(2);
  CHECK(world.Sizes({0, 5, 60}) == sizes);
}

TEST_CASE("deleting one placeholder takes back them all, and its name is used again") {
  CloudWithHabits world({.placeholders = true});
  world.Grow(1);
  REQUIRE(world.cloud.RunOutOfStock("a", absl::InfiniteFuture(), /*silently=*/false).ok());
  world.Grow(3);
  const Instance placeholder = world.Listed().at(1);
  CHECK(placeholder.error.value().code == "placeholder-cannot-be-fulfilled");
  world.Delete(placeholder.id);
  CHECK(world.Target() == 1);
  world.Grow(1);
  CHECK(world.Listed().at(1) == placeholder);
}

TEST_CASE("an instance that is listed in another case than its Node has is known by both") {
  CloudWithHabits world({.azure_ids = true});
  world.Grow(2);
  world.second = 30;
  const std::string provider_id = BootedNodes(world.cloud, world.Now())[0].provider_id;
  CHECK(world.Listed()[0].id != provider_id);
  world.Delete(provider_id);
  world.Delete(world.Listed()[0].id);
  CHECK(world.Target() == 0);
}

TEST_CASE("booting instances may share a bare ID") {
  CloudWithHabits world({.bare_ids = true});
  world.Grow(2);
  CHECK(world.Listed()[0].id == world.Listed()[1].id);
  world.second = 30;
  CHECK(world.Listed()[0].id != world.Listed()[1].id);
}

TEST_CASE("an answer may be at odds with what the call did") {
  CloudWithHabits world(
      {.error_after_effect = true, .decrease = CloudHabits::Decrease::kDoesNothing});
  CHECK(!world.cloud.IncreaseSize("a", 2).ok());
  CHECK(world.cloud.DecreaseTargetSize("a", -1).ok());
  CHECK(world.Target() == 2);
}

}  // namespace
}  // namespace plimsoll::testing
