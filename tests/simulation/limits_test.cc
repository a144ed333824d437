// The ways in which Cluster Autoscaler 1.36 miscounts a quota, and long runs at a limit.
#include <algorithm>
#include <memory>

#include "kube/well_known.h"
#include "tests/simulation/checker.h"
#include "tests/simulation/relays.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Hours;
using absl::Minutes;
using absl::Seconds;
using kube::Scenario;

// Ten pods want a node each, of a cheap group or a dear one, and four nodes are allowed.
World TenPodsForFourNodes() {
  World world;
  world.AddGroup({.name = "cheap", .nodes = 1});
  world.AddGroup({.name = "dear", .price = 2});
  world.AddApp({"web", 10});
  world.AddQuota("all").hard = Amounts("nodes", 4);
  world.scenario.duration = Hours(2);
  return world;
}

TEST_CASE("a restart while nodes boot does not hide them") {
  CheckedWorld world(TenPodsForFourNodes());
  CHECK(world.RunUntil(Seconds(20)) == Problems());
  REQUIRE(world.Size() == 4);
  world.simulation().Restart();
  CHECK(world.RunUntil(Hours(1)) == Problems());
  CHECK(world.peak() == 4);
  CHECK(world.Pending() == 6);
}

TEST_CASE("nodes that an outside resize asked for count before they register") {
  World story = TenPodsForFourNodes();
  story.manifests.node_groups[1].target_size = 2;
  CheckedWorld world(story);
  CHECK(world.RunUntil(Hours(1)) == Problems());
  CHECK(world.peak() == 4);
  CHECK(world.Size("dear") == 2);
}

TEST_CASE("one failed instance does not hide the rest of a backed-off group's upcoming nodes") {
  World story = TenPodsForFourNodes();
  story.manifests.objects.workloads[0].replicas = 3;
  story.scenario.boot_delay = Minutes(5);
  story.At(Seconds(30), Scenario::StockOut{"cheap", Hours(2)});
  story.At(Seconds(40), Scenario::Scale{"shop/web", 10});
  CheckedWorld world(story);
  CHECK(world.RunUntil(Minutes(2)) == Problems());
  CHECK(world.Size("cheap") == 3);
  CHECK(world.Size("dear") == 1);
  CHECK(world.RunUntil(Hours(1)) == Problems());
  CHECK(world.peak() == 4);
}

TEST_CASE("a request that times out is charged, whether it takes effect at once or later") {
  World story = TenPodsForFourNodes();
  const bool late = GENERATE(false, true);
  (late ? story.scenario.faults.late_effect : story.scenario.faults.lost_answer) = 1;
  story.scenario.faults.restart = GENERATE(0.0, 0.3);
  story.options.seed = GENERATE(range(0, 5));
  CheckedWorld world(story);
  CHECK(world.RunUntil(Hours(2)) == Problems());
  CHECK(world.peak() == 4);
  CHECK(world.Pending() == 6);
}

struct CloudThatCannotDelete final : CloudRelay {
  using CloudRelay::CloudRelay;
  absl::Status DeleteNodes(const std::string&, const std::vector<NodeRef>&) override {
    return absl::InternalError("no");
  }
};

TEST_CASE("instances that are long unregistered count, since they may still register") {
  World story = TenPodsForFourNodes();
  story.scenario.boot_delay = Minutes(50);
  CheckedWorld world(story, {.wrap_cloud = [](cloudprovider::CloudProvider& cloud) {
                       return std::make_unique<CloudThatCannotDelete>(cloud);
                     }});
  CHECK(world.RunUntil(Hours(2)) == Problems());
  CHECK(world.peak() == 4);
  CHECK(world.Pending() == 6);
}

TEST_CASE("groups that are raised to their minimum size share the quota's headroom") {
  World story;
  story.AddGroup({.name = "a", .min = 3});
  story.AddGroup({.name = "b", .min = 3});
  story.AddGroup({.name = "c", .min = 3});
  story.AddApp({"web", 1});
  story.AddQuota("all").hard = Amounts("nodes", 4);
  story.plan().scale_up.enforce_min_size = true;
  CheckedWorld world(story);
  CHECK(world.RunUntil(Hours(1)) == Problems());
  CHECK(world.peak() == 4);
  CHECK(world.Pending() == 0);
}

struct CloudWithThinTemplates final : CloudRelay {
  using CloudRelay::CloudRelay;
  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    absl::StatusOr<kube::Node> node = real.Template(group);
    if (node.ok()) node->meta.labels.erase("team");
    return node;
  }
};

TEST_CASE("a label that members have and their template lacks selects new nodes too") {
  World story;
  story.AddGroup({.name = "a", .nodes = 2, .labels = {{"team", "red"}}});
  story.AddApp({"web", 10});
  story.AddQuota("red", LabelIs("team", "red")).hard = Amounts("nodes", 4);
  CheckedWorld world(story, {.wrap_cloud = [](cloudprovider::CloudProvider& cloud) {
                       return std::make_unique<CloudWithThinTemplates>(cloud);
                     }});
  CHECK(world.RunUntil(Hours(1)) == Problems());
  CHECK(world.peak() == 4);
}

// The instance of cheap-0 has left the list and the target, and its Node is still the group's.
struct CloudWithALeftoverNode final : CloudRelay {
  using CloudRelay::CloudRelay;
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override {
    std::vector<Instance> all = real.Instances(group).value();
    std::erase_if(all, [](const Instance& instance) { return instance.id == "test://cheap-0"; });
    return all;
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    return static_cast<int32_t>(Instances(group)->size());
  }
};

TEST_CASE("a leftover Node does not cancel one that is really coming") {
  World story;
  story.AddGroup({.name = "cheap", .nodes = 2});
  story.AddApp({"web", 10});
  story.AddQuota("all").hard = Amounts("nodes", 4);
  CheckedWorld world(story, {.wrap_cloud = [](cloudprovider::CloudProvider& cloud) {
                       return std::make_unique<CloudWithALeftoverNode>(cloud);
                     }});
  CHECK(world.RunUntil(Hours(1)) == Problems());
  CHECK(world.peak() == 4);
}

TEST_CASE("a draining node counts once while its group grows") {
  World story;
  story.AddGroup({.name = "a", .nodes = 2});
  story.AddApp({"web", 1});
  story.AddQuota("all").hard = Amounts("nodes", 4);
  story.options.loop.eviction.deletion_batch_interval = Minutes(30);
  story.At(Minutes(15), Scenario::Scale{"shop/web", 2});
  story.At(Minutes(15) + Seconds(30), Scenario::Scale{"shop/web", 3});
  CheckedWorld world(story);
  CHECK(world.RunUntil(Minutes(16)) == Problems());
  const std::vector<kube::Node>& nodes = world.simulation().cluster().objects().nodes;
  CHECK(std::count_if(nodes.begin(), nodes.end(), [](auto& n) { return n.unschedulable; }) == 1);
  CHECK(world.Size() == 4);
}

TEST_CASE("the expander weighs each group as its quota leaves it") {
  World story;
  story.AddGroup({.name = "big", .cpu = 8});
  story.AddGroup({.name = "small", .max = 6});
  story.AddApp({"web", 10});
  story.AddQuota("big", LabelIs(kube::kNodeGroupLabel, "big")).soft = Amounts("nodes", 1);
  story.AddQuota("all").soft = Amounts("cpu", 24);
  story.plan().scale_up.expanders = {autoscaler::Expander::kMostPods};
  CheckedWorld world(story);
  CHECK(world.RunUntil(Seconds(5)) == Problems());
  CHECK(world.Size("small") == 6);
  CHECK(world.Size("big") == 0);
}

TEST_CASE("a share that one group's quota cuts goes to its like in the same turn") {
  World story;
  for (const char* zone : {"a", "b", "c"}) {
    story.AddGroup({.name = zone, .labels = {{kube::kZoneLabel, zone}}});
  }
  story.AddApp({"web", 9});
  story.AddQuota("a", LabelIs(kube::kZoneLabel, "a")).soft = Amounts("nodes", 1);
  story.plan().scale_up.balance.enabled = true;
  CheckedWorld world(story);
  CHECK(world.RunUntil(Seconds(1)) == Problems());
  CHECK(world.Size("a") == 1);
  CHECK(world.Size("b") == 4);
  CHECK(world.Size("c") == 4);
}

TEST_CASE("under a steady load, a day of consolidation adds and removes no node") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  World story = RandomWorld(seed, {});
  story.scenario.faults = {};
  story.scenario.duration = Hours(30);
  story.plan().replace.consolidate = true;
  CheckedWorld world(story);
  CHECK(world.RunUntil(Hours(6)) == Problems());
  const uint64_t settled = world.simulation().cloud().revision();
  CHECK(world.RunUntil(Hours(30)) == Problems());
  CHECK(world.simulation().cloud().revision() == settled);
}

TEST_CASE("a roll of 50 nodes finishes at the limit") {
  const bool hard = GENERATE(false, true);
  CAPTURE(hard);
  World story;
  story.AddGroup({.name = "a", .nodes = 50, .labels = {{"version", "1"}}});
  story.AddApp({"web", 100, 1800});
  story.AddBudget("web").max_unavailable = {10, true};
  kube::CapacityQuota& quota = story.AddQuota("all");
  (hard ? quota.hard : quota.soft) = Amounts("nodes", 50);
  story.plan().replace.roll = LabelIs("version", "1");
  story.plan().replace.terminate_before_launch = hard;
  story.scenario.duration = Hours(2);
  story.At(
      Minutes(5),
      Scenario::Apply{.node_groups = {MakeGroup({.name = "a", .labels = {{"version", "2"}}})}});
  CheckedWorld world(story);
  CHECK(world.RunUntil(Hours(2)) == Problems());

  for (const kube::Node& node : world.simulation().cluster().objects().nodes) {
    CHECK(node.meta.labels.at("version") == "2");
  }
  CHECK(world.Size() == 50);
  CHECK(world.peak() == (hard ? 50 : 55));
  CHECK(world.LooseEnds() == Problems());
  CHECK(std::move(world.simulation()).Finish().nodes_added == 50);
}

}  // namespace
}  // namespace plimsoll::testing
