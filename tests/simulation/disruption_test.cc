// Rolls and drains that could take a workload down, or be done and undone all day.
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "kube/well_known.h"
#include "tests/simulation/checker.h"
#include "tests/simulation/relays.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Hours;
using absl::Minutes;
using Fault = autoscaler::simulation::BadImage::Fault;
using kube::Scenario;

struct EventCounts {
  Simulation::Hooks With(Simulation::Hooks hooks) {
    hooks.on_event = [this](const Simulation&, const autoscaler::Event& event) {
      if (event.kind.empty()) ++events[event.reason];
      if (event.reason == "ReplacedNodes")
        new_nodes.insert(event.message.substr(event.message.rfind(' ') + 1));
    };
    return hooks;
  }

  std::map<std::string, int> events;  // The autoscaler's own, by reason.
  std::set<std::string> new_nodes;    // Of the replacements that have finished.
};

struct Watched : EventCounts, CheckedWorld {
  explicit Watched(const World& world, Simulation::Hooks hooks = {})
      : CheckedWorld(world, With(std::move(hooks))) {}

  int OldNodes() {
    int count = 0;
    for (const kube::Node& node : simulation().cluster().objects().nodes)
      count += kube::Matches(LabelIs("image", "old"), node.meta.labels) ? 1 : 0;
    return count;
  }
  int Running(const std::string& app) {
    int count = 0;
    for (const kube::Pod& pod : simulation().cluster().objects().pods)
      count += pod.ready && !pod.node_name.empty() && pod.meta.controller->name == app ? 1 : 0;
    return count;
  }
  int64_t Evictions() { return simulation().cluster().evictions(); }
};

// Full nodes with two pods of "web" each, to be rolled half at a time.
World Roll(int nodes) {
  World world;
  world.scenario.duration = Hours(48);
  world.AddGroup({.name = "g", .nodes = nodes, .labels = {{"image", "new"}}});
  for (kube::Node& node : world.manifests.objects.nodes) node.meta.labels["image"] = "old";
  world.AddApp({"web", 2 * nodes, 1900});
  world.plan().replace.roll = LabelIs("image", "old");
  world.options.loop.disruption.max_replacements = 50;
  world.options.loop.pace.scan_interval = absl::Seconds(30);
  return world;
}

// Its scheduler has a rule that the planner knows nothing of: only the node g-0 will do.
struct ClusterThatHidesARule final : ClusterRelay {
  using ClusterRelay::ClusterRelay;
  Observation Observe() override {
    Observation seen = real.Observe();
    if (std::exchange(revision, seen.revision) != seen.revision) copy.objects = seen.state->objects;
    for (kube::Pod& pod : copy.objects.pods) pod.spec.node_selector.clear();
    seen.state = &copy;
    seen.pod_changes = nullptr;
    return seen;
  }

  autoscaler::ClusterState copy;
  uint64_t revision = 0;
};

World WithAHiddenRule() {
  World world;
  world.scenario.duration = Hours(48);
  world.AddGroup({.name = "g", .nodes = 2});
  world.AddApp({"picky", 1, 300}).pod_template.spec.node_selector = {{kube::kHostnameLabel, "g-0"}};
  world.AddApp({"large", 1, 3000});
  return world;
}

const Simulation::Hooks kHideRule = {.wrap_cluster = [](autoscaler::Cluster& cluster) {
  return std::make_unique<ClusterThatHidesARule>(cluster);
}};

TEST_CASE("a roll onto a broken image stops after one node, and ends when the image is mended") {
  const Fault fault = GENERATE(Fault::kNeverReady, Fault::kTainted, Fault::kPodsNeverReady);
  const bool drains_first = GENERATE(false, true);
  const bool restarts = GENERATE(false, true);
  CAPTURE(fault, drains_first, restarts);
  World world = Roll(6);
  world.habits.cluster.bad_images["g"] = {fault, Hours(4)};
  if (restarts) world.scenario.faults.restart = 0.02;
  if (drains_first) world.AddQuota("all").hard = Amounts("nodes", 6);
  world.plan().replace.terminate_before_launch = drains_first;
  // Nothing but a new node repairs pods that have a place and never get ready.
  if (fault == Fault::kPodsNeverReady) {
    world.habits.incidents.emplace(Hours(4), [](Simulation& simulation) {
      std::vector<cloudprovider::NodeRef> broken;
      simulation.cloud().ForEachMachine([&](const auto&, const auto& machine) {
        if (!machine.given) broken.push_back({machine.id, machine.name});
      });
      REQUIRE(simulation.mutable_cloud().Destroy("g", broken).ok());
    });
  }
  Watched run(world);
  for (absl::Duration time = Minutes(1); time < Hours(4); time += Minutes(1)) {
    run.RunUntil(time);
    REQUIRE(run.Running("web") >= (drains_first || fault == Fault::kPodsNeverReady ? 10 : 12));
    REQUIRE(run.Size() <= 7);
  }
  CHECK(run.OldNodes() >= 5);
  CHECK(run.events["RollStopped"] > 0);
  run.RunUntil(Hours(12));
  CHECK(run.OldNodes() == 0);
  CHECK(run.Running("web") == 12);
}

TEST_CASE("a node that registered just before a roll began is not taken for a new one") {
  World world = Roll(3);
  // The run begins at the newest creation time.
  for (kube::Node& node : world.manifests.objects.nodes)
    node.meta.created = absl::FromUnixSeconds(1'800'000'000);
  Watched run(world);
  run.RunUntil(Hours(2));
  CHECK(run.OldNodes() == 0);
  CHECK(run.events["RollStopped"] == 0);
}

TEST_CASE("each of many replacements gets a new node of its own") {
  World world = Roll(20);
  world.options.loop.disruption.max_replacements = 15;
  world.AddQuota("all").hard = Amounts("nodes", 20);
  world.plan().replace.terminate_before_launch = true;
  world.habits.cloud.launch_gap = absl::Seconds(45);
  Watched run(world);
  run.RunUntil(Hours(12));
  CHECK(run.OldNodes() == 0);
  CHECK(run.new_nodes.size() == 20);
}

TEST_CASE("a replacement that drains first outlasts the cycles before its first eviction") {
  World world = Roll(3);
  world.AddQuota("all").hard = Amounts("nodes", 3);
  world.plan().replace.terminate_before_launch = true;
  world.options.loop.pace.scan_interval = absl::Seconds(2);
  if (GENERATE(false, true)) {
    world.options.loop.own_quotas = [] {
      return std::vector<kube::CapacityQuota>{{.meta = {.name = "own"}}};
    };
  }
  Watched run(world);
  run.RunUntil(Minutes(30));
  CHECK(run.OldNodes() == 0);
  CHECK(run.events["ReplacementUndone"] == 0);
}

TEST_CASE("a backlog that comes while the new node boots leaves no drain half done") {
  World world = Roll(3);
  world.AddQuota("all").soft = Amounts("nodes", 3);
  world.AddBudget("web").max_unavailable = {{1}};
  world.AddApp({"batch", 0, 1900});
  world.At(Minutes(1), Scenario::Scale{"shop/batch", 10});
  Watched run(world);
  CHECK(run.RunUntil(Hours(6)) == Problems{});
  CHECK(run.events["ReplaceNodes"] > 0);
  CHECK(run.Evictions() == 0);
  CHECK(run.Size() == 3);
}

TEST_CASE("a roll goes on soon after a freeze of a PodDisruptionBudget") {
  World world = Roll(3);
  kube::PodDisruptionBudget budget = world.AddBudget("web");
  world.manifests.objects.budgets.back().max_unavailable = {{1}};
  const auto allow = [&](absl::Duration time, int32_t pods) {
    budget.max_unavailable = {{pods}};
    Scenario::Apply apply;
    apply.objects.budgets = {budget};
    world.At(time, apply);
  };
  // It comes as the first drain begins.
  allow(absl::Seconds(100), 0);
  allow(Minutes(20), 1);
  Watched run(world);
  run.RunUntil(Minutes(45));
  CHECK(run.events["ReplacementUndone"] > 0);
  CHECK(run.OldNodes() == 0);
}

TEST_CASE("a replacement's room is held against a backlog") {
  const bool drains_first = GENERATE(false, true);
  const bool has_budget = GENERATE(false, true);
  CAPTURE(drains_first, has_budget);
  World world = Roll(3);
  kube::CapacityQuota& quota = world.AddQuota("all");
  (drains_first ? quota.hard : quota.soft) = Amounts("nodes", 3);
  world.plan().replace.terminate_before_launch = drains_first;
  if (has_budget) world.AddBudget("web").max_unavailable = {{drains_first ? 2 : 1}};
  world.AddApp({"batch", 0, 3500});
  world.At(absl::Seconds(5), Scenario::Scale{"shop/batch", 10});
  Watched run(world);
  CHECK(run.RunToRest() == Problems{});
  CHECK(run.OldNodes() == 0);
  CHECK(run.Running("web") == 6);
  CHECK(run.Size() == 3);
}

TEST_CASE("a roll waits if a backlog would take the room between two rounds of evictions") {
  World world = Roll(3);
  world.AddQuota("all").soft = Amounts("nodes", 3);
  world.AddBudget("web").max_unavailable = {{1}};
  world.AddApp({"batch", 10, 1000}).pod_template.spec.priority = -1;
  world.At(Hours(2), Scenario::Scale{"shop/batch", 0});
  Watched run(world);
  CHECK(run.RunUntil(Hours(2) - Minutes(1)) == Problems{});
  CHECK(run.events["RollBlocked"] == 1);
  CHECK(run.Evictions() == 0);
  CHECK(run.peak() == 3);
  CHECK(run.RunUntil(Hours(3)) == Problems{});
  CHECK(run.OldNodes() == 0);
}

TEST_CASE("pods that tolerate everything do not make a roll buy node after node") {
  World world = Roll(3);
  world.manifests.objects.workloads[0].pod_template.spec.tolerations = {
      {.op = kube::Toleration::Operator::kExists}};
  world.AddBudget("web").max_unavailable = {{1}};
  Watched run(world);
  CHECK(run.RunUntil(Hours(24)) == Problems{});
  CHECK(run.events["ScaledUpGroup"] == 0);
  CHECK(run.events["RollBlocked"] == 1);
}

TEST_CASE("a pause of scale-down does not hold up a roll") {
  World world = Roll(3);
  world.manifests.objects.workloads[0].replicas = 1;
  world.options.loop.disruption.unneeded_time = world.options.loop.disruption.delay_after_add =
      Hours(10);
  Watched run(world);
  CHECK(run.RunUntil(Minutes(30)) == Problems{});
  CHECK(run.OldNodes() == 0);
  CHECK(run.Running("web") == 1);
}

TEST_CASE("a drain that spread and a PodDisruptionBudget would stop halfway never begins") {
  World world;
  world.scenario.duration = Hours(24);
  world.AddGroup({.name = "g", .nodes = 3});
  kube::Workload& app = world.AddApp({"web", 9, 400});
  app.pod_template.spec.spread = {{app.selector, kube::kHostnameLabel}};
  world.AddBudget("web").max_unavailable = {{1}};
  Watched run(world);
  CHECK(run.RunUntil(Hours(24)) == Problems{});
  CHECK(run.Evictions() == 0);
}

TEST_CASE("a saving that drained first into a stock-out is not tried again, even after restarts") {
  World world;
  world.scenario.duration = Hours(24);
  world.scenario.faults.restart = GENERATE(0.0, 0.01);
  world.AddGroup({.name = "cheap", .price = 1});
  world.AddGroup({.name = "dear", .nodes = 1, .price = 2});
  world.AddApp({"web", 3, 1200});
  world.AddQuota("all").hard = Amounts("nodes", 1);
  world.At(absl::ZeroDuration(), Scenario::StockOut{"cheap", Hours(24)});
  world.plan().replace.consolidate = world.plan().replace.terminate_before_launch = true;
  Watched run(world);
  CHECK(run.RunUntil(Hours(24)) == Problems{});
  CHECK(run.Evictions() == 3);
  CHECK(run.Running("web") == 3);
}

TEST_CASE("a small saving waits until the node has run long enough to pay for the swap") {
  const auto [cheap_price, early, late] =
      GENERATE(table<double, int, int>({{0.5, 5, 30}, {0.94, 40, 80}}));
  World world;
  world.scenario.duration = Hours(3);
  world.AddGroup({.name = "cheap", .price = cheap_price});
  world.AddGroup({.name = "dear", .nodes = 1, .price = 1});
  world.options.start = world.manifests.objects.nodes[0].meta.created =
      absl::FromUnixSeconds(1'800'000'000);
  world.AddApp({"web", 1});
  world.plan().replace.consolidate = true;
  Watched run(world);
  run.RunUntil(Minutes(early));
  CHECK(run.Size("cheap") == 0);
  CHECK(run.RunUntil(Minutes(late)) == Problems{});
  CHECK(run.Size("dear") == 0);
}

TEST_CASE(
    "a node is kept until its pods are bound, and a drain that misjudged is seldom repeated") {
  World world = WithAHiddenRule();
  world.scenario.faults.restart = GENERATE(0.0, 0.01);
  Watched run(world, kHideRule);
  run.RunUntil(Hours(24));
  CHECK(run.Running("picky") == 1);
  CHECK(run.events["ScaledUpGroup"] == 0);
  CHECK(run.Evictions() > 0);
  CHECK(run.Evictions() <= 4);
}

TEST_CASE("the No harm and Quiet checkers catch such a drain") {
  World world = WithAHiddenRule();
  world.options.loop.disruption.recheck_timeout = absl::ZeroDuration();
  Watched run(world, kHideRule);
  const std::string problems = absl::StrJoin(run.RunUntil(Hours(24)), "; ");
  CHECK_THAT(problems, Catch::Contains("a pod of picky was left pending"));
  CHECK_THAT(problems, Catch::Contains("again, a drain was undone"));
}

TEST_CASE("the simulated scheduler preempts, unless the pod may not") {
  const bool may_preempt = GENERATE(true, false);
  World world;
  world.AddGroup({.name = "g", .nodes = 1, .max = 1});
  world.AddApp({"low", 1});
  kube::PodSpec& urgent = world.AddApp({"urgent", 0}).pod_template.spec;
  urgent.priority = 100;
  urgent.may_preempt = may_preempt;
  world.At(Minutes(1), Scenario::Scale{"shop/urgent", 1});
  Watched run(world);
  CHECK(run.RunUntil(Minutes(5)) == Problems{});
  CHECK(run.Running(may_preempt ? "urgent" : "low") == 1);
  CHECK(run.Pending() == 1);
}

}  // namespace
}  // namespace plimsoll::testing
