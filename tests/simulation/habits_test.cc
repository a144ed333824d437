// One bad habit of a real cloud or cluster at a time, and what caution may cost.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "kube/well_known.h"
#include "tests/simulation/checker.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Hours;
using absl::Minutes;
using absl::Seconds;
using cloudprovider::CloudHabits;
using cloudprovider::GroupHabits;
using kube::Scenario;

// A checked world that notes each increase as it takes effect.
struct Watched : CheckedWorld {
  struct Increase {
    std::string group;
    int32_t delta;
    absl::Duration at;
  };

  explicit Watched(const World& world)
      : CheckedWorld(world, {.after_effect = [this](const Simulation& now, const Effect& effect) {
                       if (effect.kind != Effect::Kind::kGrow) return;
                       increases.push_back({effect.group, effect.delta, now.Elapsed()});
                     }}) {}
  void Until(absl::Duration elapsed) { CHECK(RunUntil(elapsed) == Problems()); }

  std::vector<Increase> increases;
};

// Each pod wants a node, of a cheap group or a dear one.
World TwoGroups(int pods, int hard_limit) {
  World world;
  world.AddGroup({.name = "cheap"});
  world.AddGroup({.name = "dear", .price = 2});
  world.AddApp({"web", pods});
  world.AddQuota("all").hard = Amounts("nodes", hard_limit);
  world.scenario.duration = Hours(4);
  return world;
}

// The first call times out, and takes effect up to 5 minutes later.
World WithACallInDoubt() {
  World world = TwoGroups(10, 4);
  world.scenario.faults = {.late_effect = 1, .until = Seconds(5)};
  world.options.seed = GENERATE(range(0, 5));
  return world;
}

void CheckFillsLimitOfFour(const World& story) {
  Watched world(story);
  world.Until(Hours(1));
  CHECK(world.peak() == 4);
  CHECK(world.Pending() == 6);
}

void RestartAt(absl::Duration time, World& world) {
  world.habits.incidents.emplace(time, [](Simulation& simulation) { simulation.Restart(); });
}

TEST_CASE("a limit holds while reads lag, whether a call answers OK or errs after acting") {
  using Lag = CloudHabits::Lag;
  World story = TwoGroups(10, 4);
  story.scenario.cloud.stale_for = Seconds(GENERATE(60, 110));
  story.habits.cloud.lag = GENERATE(Lag::kSteady, Lag::kCache, Lag::kAfterWrite, Lag::kInstances);
  story.scenario.faults.error_after_effect = GENERATE(0, 1);
  if (GENERATE(false, true)) RestartAt(Seconds(25), story);
  CheckFillsLimitOfFour(story);
}

TEST_CASE("a limit holds while the target rises one by one") {
  World story = TwoGroups(10, 4);
  story.habits.cloud.launch_gap = Seconds(GENERATE(8, 110));
  CheckFillsLimitOfFour(story);
}

TEST_CASE("a step of the wall clock neither ends a request in doubt nor stalls the loop") {
  World story = WithACallInDoubt();
  story.SetClockError(Seconds(4), Minutes(GENERATE(16, -120)));
  story.At(Minutes(20), Scenario::LoseNodes{"cheap", 1});
  CheckFillsLimitOfFour(story);
}

TEST_CASE("a leader restores a ledger that was wiped or rolled back") {
  World story = WithACallInDoubt();
  const size_t writes = GENERATE(0, 1, 2);
  story.habits.incidents.emplace(Seconds(2), [writes](Simulation& now) { now.LoseLedger(writes); });
  if (GENERATE(false, true)) RestartAt(Seconds(30), story);
  CheckFillsLimitOfFour(story);
}

TEST_CASE("a leader that was frozen sends nothing of what it had decided") {
  World story = TwoGroups(2, 4);
  story.manifests.objects.workloads[0].pod_template.spec.node_selector = {
      {kube::kNodeGroupLabel, "cheap"}};
  story.AddApp({"api", 2}).pod_template.spec.node_selector = {{kube::kNodeGroupLabel, "dear"}};
  story.scenario.faults.until = Seconds(5);
  autoscaler::simulation::ClusterHabits& habits = story.habits.cluster;
  (GENERATE(false, true) ? habits.freeze_in_cloud_write : habits.freeze_in_ledger_write) = 1;
  habits.frozen_for = Minutes(40);
  Watched world(story);
  world.Until(Hours(1));
  CHECK(world.peak() == 4);
  CHECK(world.Pending() == 0);
}

TEST_CASE("terminating instances do not absorb an increase") {
  World story;
  story.AddGroup({.name = "a", .nodes = 4});
  story.AddApp({"web", 4});
  story.AddQuota("all").hard = Amounts("nodes", 5);
  story.scenario.cloud.termination_delay = Hours(1);
  story.scenario.cloud.stale_for = Minutes(1);
  story.habits.cloud = {.lag = CloudHabits::Lag::kInstances,
                        .nodes_linger = true,
                        .placeholders = GENERATE(false, true)};
  story.ScaleIn(Seconds(0), "a", 3);
  story.At(Minutes(1), Scenario::Scale{"shop/web", 5});
  Watched world(story);
  world.Until(Minutes(30));
  CHECK(world.peak() == 5);
  CHECK(world.Pending() == 0);
}

TEST_CASE("a node that is slow to terminate stays tainted") {
  World story;
  story.AddGroup({.name = "a", .nodes = 2});
  story.AddApp({"web", 1});
  story.scenario.cloud.termination_delay = Hours(1);
  story.habits.cloud = {.nodes_linger = true, .placeholders = true};
  Watched world(story);
  for (int minute = 15; minute < 60; ++minute) {
    world.Until(Minutes(minute));
    REQUIRE(world.simulation().cloud().TrueTarget("a").value() == 1);
    REQUIRE(absl::c_count_if(world.simulation().cluster().objects().nodes,
                             [](const kube::Node& node) { return node.unschedulable; }) == 1);
  }
}

TEST_CASE("the Nodes of lost machines hold no quota, after a restart too") {
  World story;
  story.AddGroup({.name = "a", .nodes = 2});
  story.AddApp({"web", 0});
  story.AddQuota("all").hard = Amounts("nodes", 2);
  story.habits.cluster.dead_nodes_stay = absl::InfiniteDuration();
  story.At(Minutes(1), Scenario::LoseNodes{"a", 2});
  RestartAt(Minutes(2), story);
  story.At(Minutes(3), Scenario::Scale{"shop/web", 2});
  Watched world(story);
  world.Until(Minutes(10));
  CHECK(world.Pending() == 0);
}

TEST_CASE("700 failed instances with long IDs are cleared away, and another group grows") {
  World story = TwoGroups(2, 4);
  story.AddGroup({.name = "batch", .max = 1000});
  story.habits.cloud.azure_ids = true;
  story.FailInstances(Seconds(0), "batch", 700);
  Watched world(story);
  world.Until(Minutes(10));
  CHECK(world.simulation().cloud().TrueTarget("batch").value() == 0);
  CHECK(world.Pending() == 0);
}

TEST_CASE("instances that are listed under odd IDs stop no growth, and are not deleted") {
  World story = TwoGroups(2, 4);
  story.habits.cloud.*GENERATE(&CloudHabits::bare_ids, &CloudHabits::repeated_ids,
                               &CloudHabits::azure_ids, &CloudHabits::placeholders) = true;
  story.manifests.objects.quotas[0].hard = Amounts("nodes", 100);
  story.scenario.boot_delay = Minutes(4);
  RestartAt(Seconds(30), story);
  story.At(Seconds(40), Scenario::Scale{"shop/web", 3});
  Watched world(story);
  world.Until(Minutes(1));
  CHECK(world.Size() == 3);
  world.Until(Hours(1));
  CHECK(world.LooseEnds() == Problems());
  CHECK(std::move(world.simulation()).Finish().nodes_added == 3);
}

TEST_CASE("a group that is unreadable or malformed stops only itself") {
  World story = TwoGroups(2, 4);
  story.manifests.objects.quotas[0].selector = LabelIs(kube::kNodeGroupLabel, "dear");
  story.habits.groups["cheap"].*GENERATE(&GroupHabits::unreadable, &GroupHabits::min_over_max) =
      true;
  Watched world(story);
  world.Until(Minutes(5));
  CHECK(world.Pending() == 0);
}

TEST_CASE("a booting machine is not deleted because its group's options give no times") {
  World story = TwoGroups(2, 4);
  story.habits.groups["cheap"].options_without_times = true;
  Watched world(story);
  world.Until(Minutes(5));
  CHECK(world.Size("cheap") == 2);
  CHECK(world.increases.size() == 1);
}

TEST_CASE("pods reach a dearer group while three cheaper ones are silently out of stock") {
  World story = TwoGroups(2, GENERATE(2, 100));
  for (const char* name : {"cheap2", "cheap3"}) story.AddGroup({.name = name});
  for (const char* name : {"cheap", "cheap2", "cheap3"}) {
    story.At(Seconds(0), Scenario::StockOut{name, Hours(100), true});
  }
  Watched world(story);
  world.Until(Minutes(65));
  CHECK(world.Size("dear") == 2);
}

TEST_CASE("pods leave a group whose target falls back") {
  World story = TwoGroups(1, GENERATE(1, 100));
  story.At(Seconds(0), Scenario::StockOut{"cheap", Hours(100), true});
  story.habits.cloud.target_falls_back_after = Seconds(GENERATE(2, 45, 300));
  Watched world(story);
  world.Until(Minutes(12));
  CHECK(world.Pending() == 0);
}

TEST_CASE("pods do not wait for a group that gives a trickle") {
  World story = TwoGroups(10, 100);
  story.habits.groups["cheap"].trickle = Minutes(10);
  Watched world(story);
  world.Until(Minutes(35));
  CHECK(world.Pending() == 0);
}

TEST_CASE("what members offer outranks a nominal template") {
  World story;
  story.AddGroup({.name = "small", .nodes = 1});
  story.AddGroup({.name = "large", .cpu = 8, .price = 2});
  for (kube::Node* node :
       {&story.manifests.objects.nodes[0], &*story.manifests.node_groups[0].node_template}) {
    node->allocatable[kube::kCpu] = kube::Quantity::FromMilli(3920);
  }
  story.habits.groups["small"].nominal_template = true;
  story.AddApp({"web", 1, 4000});
  Watched world(story);
  world.Until(Minutes(5));
  REQUIRE(world.increases.size() == 1);
  CHECK(world.increases[0].group == "large");
}

TEST_CASE("a cpu limit holds when machines are larger than their template") {
  World story;
  story.AddGroup({.name = "a", .nodes = GENERATE(0, 1), .cpu = 8});
  story.habits.groups["a"].half_size_template = true;
  story.AddApp({"web", 30});
  story.AddQuota("all").hard = Amounts("cpu", 32);
  Watched world(story);
  world.Until(Minutes(30));
  CHECK(world.peak() == 4);
}

TEST_CASE("a cpu limit holds when a template grows") {
  World story;
  story.AddGroup({.name = "a", .nodes = 1});
  story.AddApp({"web", 1});
  story.AddQuota("all").hard = Amounts("cpu", 36);
  const absl::Duration at = Minutes(5) + Seconds(GENERATE(0, 20, 40));
  story.At(at, Scenario::Apply{.node_groups = {MakeGroup({.name = "a", .cpu = 16})}});
  story.At(at + Seconds(1), Scenario::Scale{"shop/web", 30});
  Watched world(story);
  world.Until(Minutes(30));
  CHECK(world.peak() == 3);
}

TEST_CASE("a limit on one zone holds for a group that spans zones") {
  World story;
  story.AddGroup({.name = "a", .nodes = 2, .labels = {{kube::kZoneLabel, "east"}}});
  story.manifests.node_groups[0].variants = {MakeVariant("east", 4), MakeVariant("west", 4)};
  story.manifests.objects.nodes[1].meta.labels[kube::kZoneLabel] = "west";
  if (GENERATE(false, true)) story.habits.undeclared = {"a"};
  story.habits.groups["a"].random_zone = GENERATE(false, true);
  story.scenario.faults.odd_variant = GENERATE(0, 1);
  story.AddApp({"web", 12});
  story.AddQuota("west", LabelIs(kube::kZoneLabel, "west")).hard = Amounts("nodes", 2);
  Watched world(story);
  world.Until(Hours(1));
  CHECK(world.Size() > 2);
}

TEST_CASE("a label that selects nodes to roll lifts no quota on that label") {
  World story;
  story.AddGroup({.name = "a", .nodes = 2, .labels = {{"version", "1"}}});
  story.habits.groups["a"].omitted_labels = {"version"};
  story.plan().replace.roll = LabelIs("version", "1");
  story.AddApp({"web", 12});
  story.AddQuota("old", LabelIs("version", "1")).hard = Amounts("nodes", 3);
  Watched world(story);
  world.Until(Hours(1));
  CHECK(world.peak() == 3);
}

TEST_CASE("a second burst does not wait for the first to settle") {
  World story = TwoGroups(2, 100);
  story.scenario.cloud.stale_for = Seconds(GENERATE(0, 60));
  story.At(Seconds(5), Scenario::Scale{"shop/web", 5});
  Watched world(story);
  world.Until(Seconds(7));
  CHECK(world.Size() == 5);
  world.Until(Minutes(10));
  CHECK(world.peak() == 5);
}

TEST_CASE("after a stock-out that the cloud reports, the next group is asked within 15 seconds") {
  World story = TwoGroups(3, GENERATE(3, 100));
  story.habits.cloud.placeholders = GENERATE(false, true);
  story.At(Seconds(0), Scenario::StockOut{"cheap", Hours(1)});
  Watched world(story);
  world.Until(Minutes(5));
  REQUIRE(world.increases.size() == 2);
  CHECK(world.increases[1].group == "dear");
  CHECK(world.increases[1].delta == 3);
  CHECK(world.increases[1].at - world.increases[0].at <= Seconds(15));
}

}  // namespace
}  // namespace plimsoll::testing
