// Groups whose next node is uncertain, that failed lately, or whose price is not to be believed.
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/groups/usage.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

autoscaler::NodeVariant& AddVariant(NodeGroup& group, const std::string& zone, int cpus = 4) {
  kube::Node node = *group.node_template;
  node.meta.labels[kZone] = zone;
  node.capacity["cpu"] = node.allocatable["cpu"] = Q(std::to_string(cpus));
  return group.variants.emplace_back(autoscaler::NodeVariant{node});
}

// The group "wide" has 4-cpu nodes in zones a, b and c.
Cluster ThreeZones() {
  Cluster cluster;
  NodeGroup& group = cluster.Group("wide", 4, 1);
  for (const char* zone : {"a", "b", "c"}) AddVariant(group, zone);
  return cluster;
}

// The group "mixed" gives 4 or 16 cpu.
Cluster TwoSizes() {
  Cluster cluster;
  NodeGroup& group = cluster.Group("mixed", 4, 1);
  for (const int cpus : {4, 16}) AddVariant(group, "a", cpus);
  return cluster;
}

// Plans, and checks that nothing more is bought once those nodes are on their way.
Counts AddedOnce(Cluster cluster) {
  const Plan first = cluster.MakePlan();
  for (const auto& [group, count] : Added(first)) cluster.GroupNamed(group).upcoming += count;
  const Plan second = cluster.MakePlan();
  CHECK(Added(second).empty());
  CHECK(Left(second) == Left(first));
  return Added(first);
}

TEST_CASE("a hard limit on a zone takes the worst case, and a soft one the likely case") {
  Cluster cluster = ThreeZones();
  cluster.Pending(9, App("web", "3"));
  const std::string in_b = std::string(kZone) + "=b";
  SECTION("soft") {
    cluster.Quota("b", in_b, {{"nodes", Q("2")}});
    CHECK(AddedOnce(cluster) == Counts{{"wide", 7}});
    CHECK(!cluster.MakePlan().unschedulable.at(0).reasons.at(0).limit->worst_case);
  }
  SECTION("hard") {
    cluster.Quota("b", in_b, {}, {{"nodes", Q("2")}});
    CHECK(AddedOnce(cluster) == Counts{{"wide", 2}});
    const autoscaler::Reason reason = cluster.MakePlan().unschedulable.at(0).reasons.at(0);
    CHECK(reason.limit->worst_case);
    CHECK_THAT(reason.message, Catch::Contains("2 used, 1 more needed in the worst case"));
  }
}

TEST_CASE("a quota's status counts upcoming nodes as the commonest size, or the template's") {
  Cluster cluster = TwoSizes();
  cluster.GroupNamed("mixed").upcoming = 2;
  cluster.Quota("all", "", {}, {{"cpu", Q("100")}});
  const auto upcoming = [&] {
    return autoscaler::TrackUsage(cluster.state, {})->StatusOf("all")->upcoming.at("cpu").Value();
  };
  CHECK(upcoming() == 8);
  cluster.GroupNamed("mixed").variants[1].members = 1;
  CHECK(upcoming() == 32);
}

TEST_CASE("a member that has no zone yet holds room under each zone's hard limit") {
  Cluster cluster = ThreeZones();
  cluster.Node("n1", "wide", {App("busy", "3")});
  cluster.Quota("c", std::string(kZone) + "=c", {}, {{"nodes", Q("1")}});
  cluster.Pending(1, App("web", "3"));
  CHECK(Added(cluster.MakePlan()).empty());
  cluster.state.objects.nodes[0].meta.labels[kZone] = "a";
  CHECK(Added(cluster.MakePlan()) == Counts{{"wide", 1}});
}

TEST_CASE("many unsure labels are each charged with and without") {
  Cluster cluster;
  autoscaler::NodeVariant& variant = AddVariant(cluster.Group("g", 4, 1), "a");
  for (int i = 0; i < 64; ++i)
    variant.node.meta.labels[variant.unsure_labels.emplace_back("k" + std::to_string(i))] = "v";
  const kube::ResourceList one = {{"nodes", Q("1")}};
  const bool hard = GENERATE(false, true);
  cluster.Quota("q", "k1=v,!k2,k63", hard ? kube::ResourceList() : one,
                hard ? one : kube::ResourceList());
  cluster.Pending(3, App("web", "3"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"g", 1}});
}

TEST_CASE("pods are planned onto the smallest size, and never onto an unlikely variant") {
  Cluster cluster = TwoSizes();
  cluster.Pending(5, App("web", "3"));
  CHECK(AddedOnce(cluster) == Counts{{"mixed", 5}});
  cluster.GroupNamed("mixed").variants[0].unlikely = true;
  CHECK(AddedOnce(cluster) == Counts{{"mixed", 1}});
}

TEST_CASE("spread pods are planned onto zones dealt evenly") {
  Cluster cluster = ThreeZones();
  for (const char* zone : {"a", "b", "c"})
    cluster.Node(zone, "wide", {App("busy", "4")}).meta.labels[kZone] = zone;
  cluster.Pending(24, Spread(App("web", "1"), kZone));
  cluster.options.scale_up.expanders = {GENERATE(Expander::kLeastCost, Expander::kLeastWaste)};
  CHECK(AddedOnce(cluster) == Counts{{"wide", 6}});
  CHECK(Left(cluster.MakePlan()).empty());
}

TEST_CASE("a pod that only some variants suit goes to a sure group, or else has a few tried") {
  Cluster cluster = ThreeZones();
  cluster.Pending(10, Only(App("db", "3"), {{kZone, "b"}}));
  const auto explained = [&] {
    return autoscaler::ExplainPod(cluster.state, "shop/db-0").value().node_groups.at(0).fits;
  };
  SECTION("a dearer group is in its zone") {
    cluster.Group("zonal", 4, 2, {{kZone, "b"}});
    CHECK(AddedOnce(cluster) == Counts{{"zonal", 10}});
    CHECK(!explained());
  }
  SECTION("there is none") {
    CHECK(AddedOnce(cluster) == Counts{{"wide", 2}});
    CHECK(CodeFor(cluster.MakePlan(), "wide") == "VariantUnsure");
    CHECK(explained());
  }
}

TEST_CASE("a pod too large for the smallest size has a few nodes tried, unless the group picks") {
  Cluster cluster = TwoSizes();
  cluster.Pending(10, App("big", "6"));
  CHECK(AddedOnce(cluster) == Counts{{"mixed", 3}});
  cluster.GroupNamed("mixed").picks_variant = true;
  CHECK(AddedOnce(cluster) == Counts{{"mixed", 5}});
  cluster.Quota("all", "", {{"cpu", Q("36")}});
  CHECK(Added(cluster.MakePlan()) == Counts{{"mixed", 2}});
}

TEST_CASE("a saving counts on neither the zone nor the price of a lucky variant") {
  Cluster cluster = ThreeZones();
  cluster.options.replace.consolidate = true;
  cluster.Group("dear", 4, 2, {{kZone, "a"}});
  SECTION("any variant will do") {
    cluster.Node("n1", "dear", {App("web", "3")});
    CHECK(Steps(cluster.MakePlan()) == Words{"n1 after 1 wide"});
    cluster.GroupNamed("wide").variants[2].price_per_hour = 2;
    CHECK(Steps(cluster.MakePlan()).empty());
  }
  SECTION("the pod is tied to the zone that is next") {
    cluster.Node("n1", "dear", {Only(App("db", "3"), {{kZone, "a"}})});
    CHECK(Steps(cluster.MakePlan()).empty());
  }
}

TEST_CASE("a roll does not count on the zone that is next") {
  Cluster cluster = ThreeZones();
  cluster.options.replace.roll = Select("image=old");
  const bool tied = GENERATE(false, true);
  const kube::Pod pod = tied ? Only(App("db", "3"), {{kZone, "b"}}) : App("db", "3");
  for (const char* zone : {"a", "c"}) {
    for (const char* name : {"1", "2"})
      cluster.Node(zone + std::string(name), "wide", {App("busy", "3")}).meta.labels[kZone] = zone;
  }
  cluster.Node("old", "wide", {pod}).meta.labels.insert({{kZone, "b"}, {"image", "old"}});
  CHECK(Fate(cluster.MakePlan(), "old") == (tied ? "NoPlaceForPod" : "goes"));
}

TEST_CASE("a variant with no capacity is charged its allocatable") {
  Cluster cluster = TwoSizes();
  cluster.GroupNamed("mixed").variants[1].node.capacity.erase("cpu");
  cluster.Quota("all", "", {}, {{"cpu", Q("32")}});
  cluster.Pending(5, App("web", "3"));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"mixed", 2}});
  CHECK_THAT(plan.warnings.at(0), Catch::Contains("variants[1] with no capacity"));
}

TEST_CASE("a group that failed lately comes last, and the oldest failure first") {
  Cluster cluster;
  cluster.Group("cheap", 4, 1).failed_at = absl::FromUnixSeconds(200);
  cluster.Group("middling", 4, 2).failed_at = absl::FromUnixSeconds(100);
  cluster.Group("working", 4, 3).max_size = 2;
  cluster.options.scale_up.group_priorities = {{"cheap", 10}};
  cluster.options.scale_up.balance.enabled = GENERATE(false, true);
  cluster.options.scale_up.expanders = {
      GENERATE(Expander::kLeastCost, Expander::kPriority, Expander::kMostPods)};
  cluster.Pending(2, App("web", "3"));
  CHECK(AddedOnce(cluster) == Counts{{"working", 2}});
  cluster.Pending(3, App("api", "2500m"));
  CHECK(AddedOnce(cluster) == Counts{{"working", 2}, {"middling", 3}});
}

TEST_CASE("one missing or absurd price discards no other") {
  Cluster cluster;
  cluster.Group("demand", 4, 0.34);
  cluster.Group("spot", 8, 0.11);
  cluster.Group("also-demand", 16, 1.36);
  cluster.Group("odd", 4, 0).price_per_hour =
      GENERATE(std::optional<double>(), -1.0, std::numeric_limits<double>::quiet_NaN(), 1e-4, 1e4);
  cluster.Pending(6, App("web", "3"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"spot", 3}});
}

TEST_CASE("a node with a known price is not replaced on an estimate") {
  Cluster cluster;
  cluster.options.replace.consolidate = true;
  cluster.Group("large", 16, 1.6);
  cluster.Group("small", 4, 0.4);
  cluster.Node("n1", "large", {App("web", "3")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 after 1 small"});
  cluster.GroupNamed("small").price_per_hour = GENERATE(std::optional<double>(), 1e-4);
  CHECK(Steps(cluster.MakePlan()).empty());
}

}  // namespace
}  // namespace plimsoll::story
