// States and options as an embedding program may fill them in, which no file or plugin gives.
#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>

#include "absl/strings/str_join.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/plans.h"

namespace plimsoll::story {
namespace {

constexpr int32_t kMost = std::numeric_limits<int32_t>::max();

// Group "g" has one full node, "n", and there are pods for ten more.
Cluster Crowded() {
  Cluster cluster;
  cluster.Group("g", 4, 0.2);
  cluster.Node("n", "g", {App("db", "4")});
  cluster.Pending(10, App("web", "4"));
  return cluster;
}

bool Warns(const Plan& plan, const std::string& words) {
  return absl::StrJoin(plan.warnings, "\n").find(words) != std::string::npos;
}

TEST_CASE("an empty state gives an empty plan, and has nothing to explain") {
  const autoscaler::ClusterState state;
  CHECK(testing::Show(autoscaler::MakePlan(state)).empty());
  CHECK(!autoscaler::ExplainPod(state, "").ok());
  CHECK(!autoscaler::ExplainNode(state, "").ok());
}

TEST_CASE("a plan allows for what the caller has in flight") {
  Cluster cluster = Crowded();
  cluster.state.groups[0].max_size = 8;
  const auto added = [&](const autoscaler::InFlight& in_flight) {
    const Plan plan = autoscaler::MakePlan(cluster.state, {}, in_flight);
    return plan.scale_ups.empty() ? 0 : plan.scale_ups[0].delta;
  };
  CHECK(added({}) == 7);
  CHECK(added({.steps = {{.held = {{"g", 3}}}}}) == 4);
  CHECK(added({.steps = {{.remove = {"absent"}, .held = {{"g", -3}, {"absent", kMost}}}}}) == 7);
  CHECK(added({.untried = [](const kube::Pod&) { return true; }}) == 0);
  CHECK(added({.barred = {{autoscaler::WorkloadOf(cluster.state.objects.pods.back()), {"g"}}}}) ==
        0);
}

TEST_CASE("objects that are left as they were constructed change nothing") {
  autoscaler::ClusterState state;
  state.groups.resize(2);
  state.objects.nodes.resize(2);
  state.objects.pods.resize(2);
  state.objects.quotas.resize(2);
  state.objects.budgets.resize(2);
  state.objects.workloads.resize(2);
  const Plan plan = autoscaler::MakePlan(state, {.replace = {true}});
  CHECK(!testing::ChangesNodes(plan));
  CHECK(plan.placements.empty());
  CHECK(plan.unschedulable.at(0).pods.size() == 2);
  CHECK(autoscaler::ExplainPod(state, "").value().nodes.size() == 2);
}

TEST_CASE("a sound state draws no warning") {
  Cluster cluster = Crowded();
  cluster.GroupNamed("g").target_size = 1;
  cluster.GroupNamed("g").max_size = kMost;
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", 10}});
  CHECK(plan.warnings.empty());
}

TEST_CASE("a group's faulty counts pass neither its maximum nor a quota") {
  Cluster cluster = Crowded();
  NodeGroup& group = cluster.GroupNamed("g");
  if (GENERATE(true, false)) {
    group.max_size = 5;
  } else {
    cluster.Quota("all", "", {}, {{"cpu", Q("20")}});
  }
  int added = 4;
  SECTION("negative upcoming") { group.upcoming = -3; }
  SECTION("negative doubtful, which must not cancel upcoming") {
    group.upcoming = 2;
    group.doubtful = -2;
    added = 2;
  }
  SECTION("a member that is listed twice") { group.members = {"n", "n"}; }
  SECTION("members that name no node") {
    group.members = {"n", "gone", "lost", "gone"};
    added = 2;
  }
  SECTION("a target above the members") {
    group.target_size = 4;
    added = 1;
  }
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", added}});
  CHECK(plan.warnings.size() == 1);
}

TEST_CASE("a node in two groups counts toward the maximum of both") {
  Cluster cluster = Crowded();
  cluster.GroupNamed("g").max_size = 2;
  cluster.Group("a", 4, 0.2).members = {"n"};
  cluster.GroupNamed("a").max_size = 2;
  CHECK(Added(cluster.MakePlan()) == Counts{{"a", 1}, {"g", 1}});
  CHECK(autoscaler::ExplainNode(cluster.state, "n").value().node_group == "g");
}

TEST_CASE("a minimum above the maximum, or a negative maximum, is no way past it") {
  Cluster cluster = Crowded();
  cluster.options.scale_up.enforce_min_size = true;
  cluster.GroupNamed("g").min_size = kMost;
  cluster.GroupNamed("g").max_size = 3;
  NodeGroup& other = cluster.Group("other", 4, 0.1);
  other.max_size = -kMost;
  other.zero_or_max = true;
  CHECK(Added(cluster.MakePlan()) == Counts{{"g", 2}});
}

TEST_CASE("a group that is too large to plan does not grow, and the others do") {
  Cluster cluster = Crowded();
  NodeGroup& huge = cluster.Group("huge", 4, 0.1);
  huge.max_size = kMost;
  SECTION("upcoming") { huge.upcoming = huge.doubtful = kMost; }
  SECTION("its target") { huge.target_size = kMost; }
  SECTION("zero or max") { huge.zero_or_max = true; }
  SECTION("its minimum") {
    huge.min_size = kMost;
    cluster.options.scale_up.enforce_min_size = true;
  }
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", 10}});
  CHECK(Warns(plan, "past the limit of 1000000"));
}

TEST_CASE("objects with no name of their own all count") {
  const std::string name = GENERATE("", "twin");
  Cluster cluster = Crowded();
  cluster.Quota("all", "", {{"nodes", Q("6")}});
  SECTION("quotas") {
    cluster.Quota(name, "", {{"nodes", Q("4")}});
    cluster.Quota(name, "", {{"nodes", Q("5")}});
  }
  SECTION("nodes") {
    kube::Node node = *cluster.GroupNamed("g").node_template;
    node.meta.name = name;
    cluster.state.objects.nodes.insert(cluster.state.objects.nodes.end(), 2, node);
  }
  SECTION("groups") {
    cluster.Group(name, 1, 0.1).upcoming = 1;
    cluster.Group(name, 1, 0.1).upcoming = 1;
  }
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", 3}});
  CHECK(CodeFor(plan, "g") == "QuotaExceeded");
  CHECK(Warns(plan, name.empty() ? "] has no name" : "] shares the name \"twin\""));
  CHECK(plan.placements.size() + Left(plan).at("web") == 10);
}

TEST_CASE("of two groups with one name, only the later grows or shrinks") {
  Cluster cluster = Crowded();
  cluster.Node("idle", "g").unschedulable = true;
  cluster.Group("g", 4, 0.9).max_size = 2;
  const Plan plan = cluster.MakePlan();
  CHECK(plan.scale_ups.size() == 1);
  CHECK(Added(plan) == Counts{{"g", 2}});
  CHECK(Fate(plan, "idle") == "Unmanaged");
}

TEST_CASE("a price that is no amount is unknown") {
  Cluster cluster = Crowded();
  cluster.Group("odd", 64, GENERATE(as<double>(), NAN, INFINITY, -1));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", 10}});
  CHECK(!plan.price_lower_bound);
  CHECK(Warns(plan, "taken as unknown"));
}

TEST_CASE("the highest price there is still buys nodes") {
  Cluster cluster = Crowded();
  cluster.options.scale_up.expanders = {GENERATE(Expander::kLeastCost, Expander::kMostPods)};
  cluster.GroupNamed("g").price_per_hour = std::numeric_limits<double>::max();
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", 10}});
  CHECK(!plan.price_lower_bound);
}

TEST_CASE("a template with only an allocatable is charged that") {
  Cluster cluster = Crowded();
  cluster.GroupNamed("g").node_template->capacity.clear();
  cluster.Quota("all", "", {}, {{"cpu", Q("12")}});
  CHECK(Added(cluster.MakePlan()) == Counts{{"g", 2}});
  cluster.GroupNamed("g").upcoming = 2;
  CHECK(autoscaler::ExplainPod(cluster.state, "shop/web-1").value().node_groups.at(0).code ==
        "QuotaExceeded");
}

TEST_CASE("a template with only a capacity takes no pod, and the plan says why") {
  Cluster cluster = Crowded();
  cluster.GroupNamed("g").node_template->allocatable.clear();
  const Plan plan = cluster.MakePlan();
  CHECK(CodeFor(plan, "g") == "DoesNotFit");
  CHECK(Warns(plan, "no allocatable pods"));
}

TEST_CASE("a pod that is bound to a missing node is not pending") {
  Cluster cluster = Crowded();
  cluster.state.objects.pods.back().node_name = "gone";
  CHECK(Added(cluster.MakePlan()) == Counts{{"g", 9}});
  CHECK(!autoscaler::ExplainPod(cluster.state, "shop/web-10").ok());
}

TEST_CASE("offers point into the caller's state, though it had a fault") {
  Cluster cluster = Crowded();
  cluster.Group("dear", 4, 0.9).upcoming = -1;
  cluster.options.scale_up.own_expander = [&](const autoscaler::Offer& offer) {
    return offer.group == &cluster.state.groups[1] ? 1 : 0;
  };
  CHECK(Added(cluster.MakePlan()) == Counts{{"dear", 10}});
}

TEST_CASE("with no expander, price decides") {
  Cluster cluster = Crowded();
  cluster.Group("a-dear", 4, 0.9);
  cluster.options.scale_up.expanders.clear();
  CHECK(Added(cluster.MakePlan()) == Counts{{"g", 10}});
}

// Enough nodes to share among threads, each of which a cheaper one could replace.
Cluster Overpriced() {
  Cluster cluster = {.options = {.replace = {.consolidate = true}}};
  cluster.Group("dear", 4, 0.4);
  cluster.Group("cheap", 4, 0.2);
  for (int i = 0; i < 64; ++i) cluster.Node("n" + std::to_string(i), "dear", {App("web", "3")});
  return cluster;
}

TEST_CASE("fewer threads than one is one") {
  Cluster cluster = Overpriced();
  const std::string expected = testing::Show(cluster.MakePlan());
  cluster.options.threads = GENERATE(0, -1);
  std::atomic<bool> elsewhere = false;
  cluster.options.clock = [&, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller) elsewhere = true;
    std::this_thread::yield();
    return absl::UnixEpoch();
  };
  CHECK(testing::Show(cluster.MakePlan()) == expected);
  CHECK(!elsewhere);
}

TEST_CASE("a least saving that is negative or no number is zero") {
  Cluster cluster = Overpriced();
  cluster.options.replace.min_saving = 0;
  const Words expected = Steps(cluster.MakePlan());
  cluster.options.replace.min_saving = GENERATE(as<double>(), -1, NAN);
  CHECK(!expected.empty());
  CHECK(Steps(cluster.MakePlan()) == expected);
}

}  // namespace
}  // namespace plimsoll::story
