// DisruptionPolicies and spend caps over time.
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/node_state.h"
#include "kube/well_known.h"
#include "tests/simulation/checker.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Hours;
using absl::Minutes;
using kube::DisruptionPolicy;
using kube::ScaleReason;
using kube::Scenario;

constexpr absl::Time kStart = absl::FromUnixSeconds(1'767'225'600);

// Full nodes, a day old, under one policy.
struct PolicyWorld : World {
  explicit PolicyWorld(int nodes) {
    scenario.duration = Hours(12);
    options.start = kStart;
    AddGroup({.name = "g", .nodes = nodes, .labels = {{"image", "new"}}});
    for (kube::Node& node : manifests.objects.nodes) {
      node.meta.labels["image"] = "old";
      node.meta.created = kStart - Hours(24);
    }
    AddApp({"web", nodes});
    options.loop.disruption.max_replacements = 100;
    manifests.objects.disruption_policies.push_back({.meta = {.name = "p"}});
  }

  DisruptionPolicy& policy() { return manifests.objects.disruption_policies.front(); }
  void PauseAt(absl::Duration time, bool paused) {
    DisruptionPolicy changed = policy();
    changed.paused = paused;
    At(time, Scenario::Apply{.objects = {.disruption_policies = {changed}}});
  }
};

struct Starts {
  std::vector<absl::Duration> starts;
  std::vector<ScaleReason> reasons;
};

struct Watched : Starts, CheckedWorld {
  explicit Watched(const World& world)
      : CheckedWorld(world,
                     {.on_event = [this](const Simulation& now, const autoscaler::Event& event) {
                       if (!event.scale_reason || event.reason == "ScaledUpGroup") return;
                       starts.push_back(now.Elapsed());
                       reasons.push_back(*event.scale_reason);
                     }}) {}

  int Count(bool (*holds)(const kube::Node&)) {
    return static_cast<int>(absl::c_count_if(simulation().cluster().objects().nodes, holds));
  }
  int Old() {
    return Count([](const kube::Node& node) { return node.meta.labels.at("image") == "old"; });
  }
  int Tainted() {
    return Count([](const kube::Node& node) { return !node.taints.empty() || node.unschedulable; });
  }
  int64_t Evictions() { return simulation().cluster().evictions(); }
};

TEST_CASE("a pause gives back the node that was on its way, and the roll resumes at once") {
  PolicyWorld world(3);
  world.policy().replace.matching = LabelIs("image", "old");
  world.PauseAt(absl::Seconds(30), true);
  world.PauseAt(Minutes(4), false);
  Watched run(world);

  REQUIRE(run.RunUntil(absl::Seconds(235)) == Problems());
  CHECK(run.peak() == 4);
  CHECK(run.Size() == 3);
  CHECK(run.Evictions() == 0);
  CHECK(run.Tainted() == 0);

  REQUIRE(run.RunToRest() == Problems());
  CHECK(run.starts.at(1) < Minutes(4) + absl::Seconds(2));
  CHECK(run.Old() == 0);
}

TEST_CASE("a pause lets a drain that has evicted a pod finish, and never stops a scale-up") {
  PolicyWorld world(2);
  world.manifests.objects.workloads[0].pod_template.spec.termination_grace_seconds = 300;
  world.policy().replace.matching = LabelIs("image", "old");
  world.PauseAt(Minutes(3), true);
  world.At(Minutes(20), Scenario::Scale{"shop/web", 4});
  Watched run(world);

  REQUIRE(run.RunUntil(Hours(1)) == Problems());
  CHECK(run.Evictions() == 1);
  CHECK(run.Old() == 1);
  CHECK(run.Size() == 4);
}

TEST_CASE("a budget per period holds through restarts") {
  PolicyWorld world(6);
  world.policy().replace.matching = LabelIs("image", "old");
  world.policy().budgets = {{.nodes = 2, .per = Hours(1)}};
  for (int minutes = 20; minutes < 180; minutes += 20)
    world.habits.incidents.emplace(Minutes(minutes),
                                   [](Simulation& simulation) { simulation.Restart(); });
  Watched run(world);

  REQUIRE(run.RunUntil(Hours(3)) == Problems());
  REQUIRE(run.starts.size() == 6);
  for (size_t i = 2; i < 6; ++i) {
    CHECK(run.starts[i] - run.starts[i - 2] >= Hours(1));
    CHECK(run.starts[i] - run.starts[i - 2] < Minutes(65));
  }
}

TEST_CASE("a replacement's new node does not raise a share of the nodes") {
  PolicyWorld world(10);
  world.policy().replace.matching = LabelIs("image", "old");
  world.policy().budgets = {{.nodes = 10, .is_percentage = true}};
  Watched run(world);
  REQUIRE(run.RunToRest() == Problems());
  CHECK(run.Old() == 0);
  CHECK(run.peak() == 11);
}

TEST_CASE("a window that is shorter than the wait for scale-down still removes an empty node") {
  PolicyWorld world(2);
  world.manifests.objects.workloads[0].replicas = 1;
  world.policy().windows = {{.from = kStart + Hours(2), .until = kStart + Hours(2) + Minutes(3)}};
  Watched run(world);

  REQUIRE(run.RunUntil(Minutes(100)) == Problems());
  CHECK(run.Tainted() == 0);
  REQUIRE(run.RunUntil(Hours(3)) == Problems());
  CHECK(run.Size() == 1);
  CHECK(run.reasons == std::vector{ScaleReason::kEmpty});
}

TEST_CASE("a node goes at its minimum age, and no later for the wait") {
  PolicyWorld world(1);
  world.manifests.objects.nodes[0].meta.created = kStart;
  world.manifests.objects.workloads[0].replicas = 0;
  world.policy().min_node_age = Minutes(45);
  Watched run(world);
  REQUIRE(run.RunUntil(Hours(2)) == Problems());
  CHECK(run.starts.at(0) >= Minutes(45));
  CHECK(run.starts.at(0) < Minutes(47));
}

TEST_CASE("createdBefore rolls each node once, even if it is still to come") {
  PolicyWorld world(3);
  world.policy().replace.created_before = kStart + Hours(1);
  Watched run(world);
  REQUIRE(run.RunUntil(Hours(6)) == Problems());
  CHECK(run.reasons == std::vector(3, ScaleReason::kDrifted));
  CHECK(run.starts.front() >= Hours(1));
}

TEST_CASE("nodes expire again and again") {
  PolicyWorld world(2);
  world.policy().replace.older_than = Hours(4);
  Watched run(world);
  REQUIRE(run.RunUntil(Hours(9)) == Problems());
  CHECK(run.reasons == std::vector(6, ScaleReason::kExpired));
}

TEST_CASE("a node is repaired, unless more than a fifth are unhealthy") {
  const int unhealthy = GENERATE(1, 2);
  PolicyWorld world(5);
  world.manifests.node_groups[0].min_size = 5;
  world.plan().scale_down.enabled = false;
  world.policy().replace.unhealthy_for = Minutes(10);
  std::vector<kube::Node> broken(world.manifests.objects.nodes.begin(),
                                 world.manifests.objects.nodes.begin() + unhealthy);
  for (kube::Node& node : broken) {
    node.ready = false;
    node.not_ready_since = kStart + Minutes(5);
  }
  world.At(Minutes(5), Scenario::Apply{.objects = {.nodes = broken}});
  Watched run(world);

  REQUIRE(run.RunUntil(Hours(1)) == Problems());
  CHECK(run.reasons == std::vector(unhealthy == 1 ? 1 : 0, ScaleReason::kUnhealthy));
  CHECK(absl::c_all_of(run.starts, [](absl::Duration start) { return start >= Minutes(15); }));
  CHECK(run.Count([](const kube::Node& node) { return !node.ready; }) == (unhealthy == 1 ? 0 : 2));
}

TEST_CASE("a roll passes a full hard limit that exempts it, and pending pods still may not") {
  PolicyWorld world(3);
  world.manifests.objects.workloads[0].replicas = 5;
  world.policy().replace.matching = LabelIs("image", "old");
  kube::CapacityQuota& quota = world.AddQuota("cap");
  quota.hard = Amounts("nodes", 3);
  quota.exempt.Set(ScaleReason::kDrifted);
  Watched run(world);
  REQUIRE(run.RunToRest() == Problems());
  CHECK(run.Old() == 0);
  CHECK(run.Size() == 3);
  CHECK(run.Pending() == 2);
}

TEST_CASE("a step that would drain first is undone if a price rises before its first eviction") {
  PolicyWorld world(3);
  world.options.loop.plan.replace.terminate_before_launch = true;
  world.policy().replace.matching = LabelIs("image", "old");
  world.manifests.node_groups[0].price_per_hour.reset();
  world.manifests.objects.price_lists = {{.meta = {.name = "cloud"}, .prices = {{{}, 1}}}};
  world.AddQuota("spend").hard[kube::kPricePerHour] = *kube::Quantity::Parse("3");
  world.At(absl::Seconds(2),
           Scenario::Apply{
               .objects = {.price_lists = {{.meta = {.name = "cloud"}, .prices = {{{}, 1.01}}}}}});
  Watched run(world);
  REQUIRE(run.RunUntil(Hours(1)) == Problems());
  CHECK(run.starts.size() == 1);
  CHECK(run.Evictions() == 0);
  CHECK(run.Size() == 3);
}

TEST_CASE("a price that rises past a limit stops growth and removes nothing") {
  PolicyWorld world(3);
  world.manifests.node_groups[0].price_per_hour.reset();
  world.manifests.objects.price_lists = {{.meta = {.name = "cloud"}, .prices = {{{}, 0.1}}}};
  world.AddQuota("spend").hard[kube::kPricePerHour] = *kube::Quantity::Parse("0.6");
  world.At(Minutes(1), Scenario::Scale{"shop/web", 4});
  world.At(Minutes(10), Scenario::Apply{.objects = {.price_lists = {{.meta = {.name = "cloud"},
                                                                     .prices = {{{}, 0.2}}}}}});
  world.At(Minutes(20), Scenario::Scale{"shop/web", 6});
  Watched run(world);
  REQUIRE(run.RunToRest() == Problems());
  CHECK(run.Size() == 4);
  CHECK(run.Evictions() == 0);
}

}  // namespace
}  // namespace plimsoll::testing
