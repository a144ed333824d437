#include <set>
#include <string>

#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/removal_checker.h"

namespace plimsoll::story {
namespace {

Cluster Consolidating() { return {.options = {.replace = {.consolidate = true}}}; }

// Group "g" has `count` full nodes, n1 and so on, that run an old image.
Cluster Rolling(int count) {
  Cluster cluster = {.options = {.replace = {.roll = Select("image=old")}}};
  cluster.Group("g", 4, 0.2, {{"image", "new"}});
  for (int i = 1; i <= count; ++i) {
    cluster.Node("n" + std::to_string(i), "g", {App("web", "2"), App("web", "2")})
        .meta.labels["image"] = "old";
  }
  return cluster;
}

TEST_CASE("a busy node is swapped for a cheaper one, but only on request") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 8, 0.4);
  cluster.Group("medium", 6, 0.3);
  cluster.Node("n", "large", {App("web", "5")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n after 1 medium"});
  cluster.options.replace.consolidate = false;
  CHECK(Steps(cluster.MakePlan()).empty());
}

TEST_CASE("one node is swapped for several") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 16, 0.8);
  cluster.Group("small", 4, 0.2);
  cluster.Node("n", "large", {App("web", "4"), App("web", "4"), App("web", "4")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n after 3 small"});
}

TEST_CASE("several nodes are swapped for one") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 10, 0.5);
  cluster.Group("small", 4, 0.2);
  for (const char* name : {"n1", "n2", "n3"}) cluster.Node(name, "small", {App("web", "3")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 n2 n3 after 1 large"});
}

TEST_CASE("large pods take the new node, and small ones fill gaps elsewhere") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 16, 0.8);
  cluster.Group("small", 8, 0.4);
  cluster.Node("n", "large", {App("web", "2"), App("web", "2"), App("db", "8")});
  cluster.Node("other", "large", {App("fixed", "12")});
  cluster.Budget("fixed", 0);
  SECTION("when the order of their return is known") {
    CHECK(Steps(cluster.MakePlan()) == Words{"n after 1 small"});
  }
  SECTION("but not when a budget may hold the large one back") {
    cluster.Budget("db", 1);
    CHECK(Steps(cluster.MakePlan()).empty());
  }
  SECTION("or when it is made again only once it has stopped") {
    cluster.state.objects.pods[2].meta.controller->kind = "StatefulSet";
    CHECK(Steps(cluster.MakePlan()).empty());
  }
}

TEST_CASE("room for one node's pods goes to the node whose removal saves most") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 16, 0.8);
  cluster.Group("cheap", 4, 0.2);
  cluster.Group("dear", 4, 0.21);
  cluster.Node("home", "large", {App("fixed", "13")});
  cluster.Budget("fixed", 0);
  const bool dear_first = GENERATE(true, false);
  cluster.Node("n1", dear_first ? "dear" : "cheap", {App("web", "3")});
  cluster.Node("n2", dear_first ? "cheap" : "dear", {App("web", "3")});
  CHECK(Steps(cluster.MakePlan()) == Words{dear_first ? "n1" : "n2"});
}

TEST_CASE("a node that loses its room to a removal is swapped instead") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 16, 0.8);
  cluster.Group("cheap", 3, 0.1);
  cluster.Group("dear", 4, 0.4);
  cluster.Node("home", "large", {App("fixed", "13")});
  cluster.Budget("fixed", 0);
  for (const char* name : {"n1", "n2"}) cluster.Node(name, "dear", {App("web", "3")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n1", "n2 after 1 cheap"});
}

TEST_CASE("no node is swapped for a trivial saving") {
  Cluster cluster = Consolidating();
  cluster.Group("old", 4, 1);
  cluster.Group("new", 4, 0.96);
  cluster.Node("n", "old", {App("web", "3")});
  CHECK(Steps(cluster.MakePlan()).empty());
  CHECK(autoscaler::ExplainNode(cluster.state, "n", cluster.options)->kept->code == "NoSaving");
  cluster.options.replace.min_saving = 0.04;
  CHECK(Steps(cluster.MakePlan()) == Words{"n after 1 new"});
}

TEST_CASE("a swap may overlap past a soft limit, but not end higher beyond it") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 16, 0.8);
  cluster.Group("medium", 8, 0.5);
  cluster.Group("small", 4, 0.2);
  cluster.Node("n", "large", {App("web", "4"), App("web", "4")});
  Words expected = {"n after 1 medium"};
  SECTION("at the limit") { cluster.Quota("all", "", {{"nodes", Q("1")}}); }
  SECTION("over the limit") { cluster.Quota("all", "", {{"nodes", Q("0")}}); }
  SECTION("at --max-nodes-total") { cluster.options.totals.max_nodes = 1; }
  SECTION("at a hard limit") {
    cluster.Quota("all", "", {}, {{"nodes", Q("1")}});
    expected = {};
  }
  CHECK(Steps(cluster.MakePlan()) == expected);
}

TEST_CASE("an idle node that cannot be swapped names the limit in the way") {
  Cluster cluster = Consolidating();
  cluster.Group("large", 8, 0.4);
  cluster.Group("small", 2, 0.1);
  cluster.Node("n", "large", {App("web", "1")});
  cluster.Quota("all", "", {}, {{"nodes", Q("1")}});
  const Plan plan = cluster.MakePlan();
  REQUIRE(plan.kept.size() == 1);
  CHECK(plan.kept[0].code == "QuotaExceeded");
  CHECK(plan.kept[0].limit->quota == "all");
}

TEST_CASE("no node is bought for a pod that a scale-up's node will have room for") {
  Cluster cluster = Consolidating();
  cluster.Group("dear", 2, 0.9);
  cluster.Group("cheap", 8, 0.4);
  cluster.Node("n", "dear", {App("db", "1")});
  cluster.Pending(1, App("web", "6"));
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"cheap", 1}});
  CHECK(plan.replacements.empty());
}

TEST_CASE("a search that is resumed from its cursor reaches every node") {
  constexpr size_t kNodes = 9;
  Cluster cluster = Consolidating();
  cluster.Group("dear", 4, 0.4);
  cluster.Group("cheap", 4, 0.2);
  for (size_t i = 0; i < kNodes; ++i)
    cluster.Node("n" + std::to_string(i), "dear", {App("web", "3")});
  int ticks = 0;
  cluster.options.clock = [&] { return absl::FromUnixSeconds(++ticks); };
  const bool singly = GENERATE(true, false);
  cluster.options.replace.single_node_timeout = absl::Seconds(singly ? 3 : 0);
  cluster.options.replace.multi_node_timeout = absl::Seconds(singly ? 0 : 2);
  std::set<std::string> reached;
  for (size_t round = 0; round < kNodes; ++round) {
    const Plan plan = cluster.MakePlan();
    CHECK(plan.truncated);
    reached.merge(testing::RemovedBy(plan));
    cluster.options.cursor = plan.cursor;
  }
  CHECK(reached.size() == kNodes);
}

TEST_CASE("a roll launches first, past a soft limit") {
  Cluster cluster = Rolling(2);
  cluster.Quota("all", "", {{"nodes", Q("2")}});
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 after 1 g", "n2 after 1 g"});
}

TEST_CASE("rolls share hard headroom, and beyond it wait or drain first") {
  Cluster cluster = Rolling(2);
  std::string code = "QuotaExceeded";
  SECTION("of a quota") { cluster.Quota("all", "", {}, {{"cpu", Q("12")}}); }
  SECTION("of the group") {
    cluster.GroupNamed("g").max_size = 3;
    code = "MaxSizeReached";
  }
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 after 1 g"});
  CHECK(Fate(cluster.MakePlan(), "n2") == code);
  CHECK(cluster.MakePlan().kept.at(0).message.ends_with("allows draining first"));
  cluster.options.replace.terminate_before_launch = true;
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 after 1 g", "n2 before 1 g"});
}

TEST_CASE("a scale-down frees no hard headroom for a roll") {
  Cluster cluster = Rolling(1);
  cluster.Group("tiny", 1, 0.1);
  cluster.Node("empty", "tiny");
  cluster.Quota("all", "", {}, {{"nodes", Q("2")}});
  CHECK(Steps(cluster.MakePlan()) == Words{"empty"});
}

TEST_CASE("draining first needs a budget for all the pods at once") {
  Cluster cluster = Rolling(1);
  cluster.options.replace.terminate_before_launch = true;
  cluster.Budget("web", 1);
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 after 1 g"});
  cluster.GroupNamed("g").max_size = 1;
  CHECK(Fate(cluster.MakePlan(), "n1") == "DisruptionBudget");
  cluster.state.objects.budgets[0].disruptions_allowed = 2;
  CHECK(Steps(cluster.MakePlan()) == Words{"n1 before 1 g"});
}

TEST_CASE("a node is not drained if its replacement would still break a hard limit") {
  Cluster cluster = Rolling(2);
  cluster.options.replace.terminate_before_launch = true;
  cluster.Quota("all", "", {}, {{"nodes", Q("1")}});
  CHECK(Fate(cluster.MakePlan(), "n1") == "QuotaExceeded");
}

TEST_CASE("a roll that would never end does not start") {
  Cluster cluster = Rolling(1);
  cluster.GroupNamed("g").node_template->meta.labels["image"] = "old";
  CHECK(Fate(cluster.MakePlan(), "n1") == "TemplateMatches");
}

TEST_CASE("a roll does not block a scale-up") {
  Cluster cluster = Rolling(2);
  cluster.Pending(1, App("new", "4"));
  size_t rolled = 2;
  SECTION("under a soft limit") { cluster.Quota("all", "", {{"nodes", Q("3")}}); }
  SECTION("under a hard limit") {
    cluster.Quota("all", "", {}, {{"nodes", Q("4")}});
    rolled = 1;
  }
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g", 1}});
  CHECK(plan.replacements.size() == rolled);
}

}  // namespace
}  // namespace plimsoll::story
