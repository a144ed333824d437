#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "tests/planner/story.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

using autoscaler::Offer;

TEST_CASE("least-cost takes one larger node where two small ones would cost more") {
  Cluster cluster;
  cluster.Group("small", 4, 0.2);
  cluster.Group("large", 8, 0.3);
  cluster.Pending(5, App("web", "1"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"large", 1}});
}

TEST_CASE("least-cost finishes with a small node") {
  Cluster cluster;
  cluster.Group("small", 2, 0.1);
  cluster.Group("large", 16, 0.6);
  cluster.Pending(34, App("web", "1"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"large", 2}, {"small", 1}});
}

TEST_CASE("under a limit on nodes, placing more pods comes before price") {
  Cluster cluster;
  cluster.Group("small", 2, 0.05);
  cluster.Group("large", 8, 0.9);
  cluster.Quota("all", "", {{"nodes", Q("3")}});
  cluster.Pending(18, App("web", "1"));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"large", 2}, {"small", 1}});
  CHECK(plan.unschedulable.empty());
}

TEST_CASE("scarce nodes go to the pods that can run nowhere else") {
  Cluster cluster;
  cluster.Group("spot", 4, 0.1, {{"spot", "true"}}).max_size = 2;
  cluster.Group("on-demand", 4, 0.3);
  cluster.Pending(2, App("web", "4"));
  cluster.Pending(2, Only(App("batch", "3"), {{"spot", "true"}}));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"on-demand", 2}, {"spot", 2}});
  CHECK(plan.unschedulable.empty());
}

TEST_CASE("a shared quota goes to the higher priority under every expander") {
  Cluster cluster;
  cluster.options.scale_up.expanders = {GENERATE(Expander::kLeastCost, Expander::kLeastWaste,
                                                 Expander::kMostPods, Expander::kLeastNodes,
                                                 Expander::kRandom)};
  cluster.Group("a", 4, 0.1, {{"pool", "a"}});
  cluster.Group("b", 4, 0.9, {{"pool", "b"}});
  cluster.Quota("all", "", {{"nodes", Q("2")}});
  cluster.Pending(8, Only(App("low", "1"), {{"pool", "a"}}));
  cluster.Pending(2, Priority(Only(App("high", "3"), {{"pool", "b"}}), 10));
  CHECK(Left(cluster.MakePlan()) == Counts{{"low", 8}});
}

TEST_CASE("each expander picks by its own measure, and the next breaks its ties") {
  struct Row {
    std::vector<Expander> chain;
    Counts added;
  };
  const Row row = GENERATE(values<Row>({
      {{Expander::kLeastCost}, {{"cheap", 3}}},
      {{Expander::kLeastWaste}, {{"snug", 2}}},
      {{Expander::kLeastNodes}, {{"huge", 1}}},
      {{Expander::kMostPods, Expander::kLeastNodes}, {{"huge", 1}}},
      {{Expander::kPriority, Expander::kLeastWaste}, {{"cheap", 3}}},
      {{Expander::kPriority, Expander::kLeastNodes}, {{"huge", 1}}},
  }));
  Cluster cluster;
  cluster.options.scale_up.expanders = row.chain;
  cluster.options.scale_up.group_priorities = {{"cheap", 5}, {"huge", 5}, {"snug", 1}};
  cluster.Group("cheap", 5, 0.1);
  cluster.Group("snug", 6, 0.5);
  cluster.Group("huge", 32, 2);
  cluster.Pending(6, App("web", "2"));
  CHECK(Added(cluster.MakePlan()) == row.added);
}

TEST_CASE("the caller's own expander goes first, and the others break its ties") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  struct Row {
    std::string story;
    std::map<std::string, double> scores;
    Counts added;
  };
  const Row row = GENERATE_COPY(values<Row>({
      {"the highest wins", {{"cheap", -2}, {"snug", -1}, {"huge", -3}}, {{"snug", 2}}},
      {"a tie", {{"cheap", 1}, {"snug", 1}, {"huge", 0}}, {{"snug", 2}}},
      {"infinite", {{"cheap", kInfinity}, {"snug", 1}, {"huge", 0}}, {{"cheap", 3}}},
      {"not a number", {{"cheap", NAN}, {"snug", -5}, {"huge", NAN}}, {{"snug", 2}}},
      {"none is a number", {{"cheap", NAN}, {"snug", NAN}, {"huge", NAN}}, {{"huge", 1}}},
  }));
  CAPTURE(row.story);
  Cluster cluster;
  cluster.options.scale_up.expanders = {Expander::kLeastNodes};
  cluster.options.scale_up.own_expander = [&](const Offer& offer) {
    return row.scores.at(offer.group->name);
  };
  cluster.Group("cheap", 5, 0.1);
  cluster.Group("snug", 6, 0.5);
  cluster.Group("huge", 32, 2);
  cluster.Pending(6, App("web", "2"));
  CHECK(Added(cluster.MakePlan()) == row.added);
}

TEST_CASE("the caller's own expander is offered only what a quota leaves") {
  Cluster cluster;
  std::optional<Offer> first;
  cluster.options.scale_up.own_expander = [&](const Offer& offer) {
    if (offer.group->name == "capped" && !first) first = offer;
    return offer.group->name == "capped" ? 1 : 0;
  };
  cluster.Group("capped", 4, 0.5, {{"capped", "yes"}});
  cluster.Group("free", 4, 0.1);
  cluster.Quota("cap", "capped", {{"nodes", Q("2")}});
  cluster.Pending(7, App("web", "2"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"capped", 2}, {"free", 2}});
  REQUIRE(first);
  CHECK(first->nodes == 2);
  CHECK(first->pods == 4);
  CHECK(first->cpu_millicores == 8000);
  CHECK(first->price_per_hour == 1);
}

TEST_CASE("an option is weighed as its quota leaves it") {
  Cluster cluster;
  cluster.options.scale_up.expanders = {Expander::kMostPods};
  cluster.Group("a-capped", 4, 0.1, {{"capped", "yes"}});
  cluster.Group("b-free", 4, 0.2);
  cluster.Quota("cap", "capped", {{"nodes", Q("1")}});
  cluster.Pending(5, App("web", "3"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"b-free", 5}});
}

TEST_CASE("balancing fills the smallest group first, whatever the price") {
  Cluster cluster;
  cluster.options.scale_up.balance.enabled = true;
  cluster.options.scale_up.expanders = {GENERATE(Expander::kLeastCost, Expander::kLeastWaste)};
  cluster.Group("a", 4, 0.1, {{kZone, "a"}});
  cluster.Group("b", 4, 0.11, {{kZone, "b"}});
  cluster.Node("a1", "a", {App("db", "4")});
  cluster.Node("a2", "a", {App("db", "4")});
  cluster.Pending(6, App("web", "3"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"a", 2}, {"b", 4}});
}

TEST_CASE("a spread that needs three zones opens them from zero") {
  Cluster cluster;
  for (const char* zone : {"a", "b", "c"}) cluster.Group(zone, 4, 0.2, {{kZone, zone}});
  kube::Pod pod = Spread(App("web", "1"), kZone);
  pod.spec.spread[0].min_domains = 3;
  cluster.Pending(12, pod);
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"a", 1}, {"b", 1}, {"c", 1}});
  CHECK(plan.unschedulable.empty());
}

TEST_CASE("a zone that cannot grow holds back a spread, and no idle node is bought") {
  Cluster cluster;
  for (const char* zone : {"a", "b"}) {
    cluster.Group(zone, 4, 0.2, {{kZone, zone}});
    cluster.Node(zone, zone, {App("db", "4")});
  }
  cluster.GroupNamed("b").max_size = 1;
  cluster.Pending(12, Spread(App("web", "1"), kZone));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"a", 1}});
  CHECK(Left(plan) == Counts{{"web", 11}});
  CHECK(CodeFor(plan, "a") == "DoesNotFit");
  CHECK(CodeFor(plan, "b") == "MaxSizeReached");
}

TEST_CASE("pods that need each other's company get on the same new nodes") {
  Cluster cluster;
  cluster.Group("a", 4, 0.2);
  kube::Pod follower = App("cache", "2");
  follower.spec.affinity.push_back({.selector = Select("app=web"), .topology_key = kHost});
  cluster.Pending(3, follower);
  cluster.Pending(3, App("web", "2"));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"a", 3}});
  CHECK(plan.unschedulable.empty());
}

TEST_CASE("groups below their minimum share a quota, which outranks the minimum") {
  Cluster cluster;
  cluster.Group("a", 4, 0.1).min_size = 3;
  cluster.Group("b", 4, 0.1).min_size = 3;
  cluster.Quota("all", "", {{"nodes", Q("4")}});
  CHECK(cluster.MakePlan().scale_ups.empty());
  cluster.options.scale_up.enforce_min_size = true;
  CHECK(Added(cluster.MakePlan()) == Counts{{"a", 2}, {"b", 2}});

  SECTION("pods use those nodes") {
    cluster.Pending(3, App("web", "3"));
    CHECK(Added(cluster.MakePlan()) == Counts{{"a", 2}, {"b", 2}});
  }
  SECTION("pods that cannot use them come first") {
    cluster.Group("c", 8, 0.3);
    cluster.Pending(2, App("web", "7"));
    CHECK(Added(cluster.MakePlan()) == Counts{{"a", 1}, {"b", 1}, {"c", 2}});
  }
}

TEST_CASE("a zero-or-max group grows whole or not at all") {
  Cluster cluster;
  NodeGroup& slice = cluster.Group("slice", 4, 0.1);
  slice.zero_or_max = true;
  slice.max_size = 4;
  cluster.Pending(1, App("train", "3"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"slice", 4}});
  cluster.Quota("all", "", {{"nodes", Q("3")}});
  CHECK(CodeFor(cluster.MakePlan(), "slice") == "QuotaExceeded");
}

TEST_CASE("a pod that causes no growth says why") {
  Cluster cluster;
  cluster.Group("a", 4, 0.1);
  kube::Pod pod = App("web", "1");
  std::string code;
  SECTION("expendable") {
    pod.spec.priority = -11;
    code = "Expendable";
  }
  SECTION("a selector outside the subset of CEL") {
    pod.spec.resource_claims = {{.name = "gpu", .template_name = "odd"}};
    AddClaimTemplateWithUnknownFunction(pod.meta.namespace_name, cluster.state.objects);
    code = "Unsupported";
  }
  SECTION("young") {
    pod.meta.created = cluster.state.now - absl::Seconds(5);
    pod.meta.annotations["cluster-autoscaler.kubernetes.io/pod-scale-up-delay"] = "1m";
    code = "TooYoung";
  }
  SECTION("backed off") {
    cluster.GroupNamed("a").backoff = "out of stock";
    code = "Backoff";
  }
  SECTION("too large, which outranks the quota") {
    pod = App("web", "5");
    cluster.Quota("all", "", {{"nodes", Q("0")}});
    code = "DoesNotFit";
  }
  cluster.Pending(1, pod);
  const Plan plan = cluster.MakePlan();
  CHECK(plan.scale_ups.empty());
  CHECK(CodeFor(plan, "a") == code);
}

TEST_CASE("a node's state decides whether pods can count on it") {
  Cluster cluster;
  cluster.Group("a", 4, 0.1);
  kube::Node& node = cluster.Node("n", "a", {App("db", "1")});
  cluster.Pending(1, App("web", "3"));
  Counts added = {{"a", 1}};
  SECTION("starting") {
    node.ready = false;
    node.taints = {{"node.kubernetes.io/not-ready"}};
    node.meta.created = cluster.state.now - absl::Minutes(1);
    added = {};
  }
  SECTION("long unready") {
    node.ready = false;
    node.meta.created = cluster.state.now - absl::Hours(1);
  }
  SECTION("cordoned") { node.unschedulable = true; }
  SECTION("being removed, so that its pod needs a place too") {
    node.taints = {{"ToBeDeletedByClusterAutoscaler"}};
    CHECK(cluster.MakePlan().placements.size() == 2);
  }
  CHECK(Added(cluster.MakePlan()) == added);
}

TEST_CASE("new nodes carry a member's DaemonSet pods when the DaemonSet is not in the input") {
  Cluster cluster;
  cluster.Group("a", 4, 0.1);
  kube::Pod daemon = App("logs", "2");
  daemon.meta.controller->kind = "DaemonSet";
  cluster.Node("n", "a", {daemon, App("db", "2")});
  cluster.Pending(4, App("web", "1"));
  CHECK(Added(cluster.MakePlan()) == Counts{{"a", 2}});
}

TEST_CASE("an existing node is left for the pod that can run nowhere else") {
  Cluster cluster;
  cluster.Group("a", 4, 1, {{"disk", "ssd"}});
  cluster.Group("b", 4, 1);
  cluster.Node("n1", "a");
  cluster.Node("n2", "b");
  cluster.Pending(1, App("any", "4"));
  cluster.Pending(1, Only(App("picky", "3"), {{"disk", "ssd"}}));
  const Plan plan = cluster.MakePlan();
  CHECK(plan.scale_ups.empty());
  CHECK(plan.placements.size() == 2);
}

TEST_CASE("no node is bought for pods that fill the existing room exactly") {
  Cluster cluster;
  cluster.Group("a", 4, 1);
  cluster.Node("n1", "a");
  cluster.Node("n2", "a", {App("old", "1")});
  cluster.Pending(1, App("big", "3"));
  cluster.Pending(2, App("web", "2"));
  const Plan plan = cluster.MakePlan();
  CHECK(plan.scale_ups.empty());
  CHECK(plan.placements.size() == 3);
}

TEST_CASE("balancing evens groups out around the pods that are pinned to one") {
  Cluster cluster;
  cluster.options.scale_up.balance.enabled = true;
  for (const char* zone : {"a", "b", "c"}) cluster.Group(zone, 4, 1, {{kZone, zone}});
  cluster.Pending(5, App("web", "3"));
  cluster.Pending(4, Only(App("pinned", "3"), {{kZone, "a"}}));
  CHECK(Added(cluster.MakePlan()) == Counts{{"a", 4}, {"b", 3}, {"c", 2}});
}

}  // namespace
}  // namespace plimsoll::story
