// The planner keeps only the limits that can matter. These hold it to what all of them would say.

#include <algorithm>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

std::string QuotaInTheWay(const Plan& plan) {
  REQUIRE_FALSE(plan.unschedulable.empty());
  return plan.unschedulable.front().reasons.at(0).limit.value().quota;
}

TEST_CASE("of quotas on the same nodes the lowest binds, and the first to refuse is named") {
  Cluster cluster;
  cluster.Group("a", 4, 0.1);
  cluster.Pending(9, App("web", "3"));
  cluster.Quota("lowest", "", {{"cpu", Q("8")}});
  cluster.Quota("refuses-too", "", {{"cpu", Q("9")}});
  cluster.Quota("close", "", {{"cpu", Q("11")}});
  cluster.Quota("ample", "", {{"cpu", Q("12")}});
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"a", 2}});
  CHECK(QuotaInTheWay(plan) == "close");
}

TEST_CASE("a lower limit hides no other that is checked when it is not") {
  Cluster cluster;
  cluster.Group("a", 4, 0.1);
  cluster.Pending(9, App("web", "3"));
  cluster.Quota("a-not-for-pods", "", {{"nodes", Q("1")}})
      .exempt.Set(kube::ScaleReason::kPendingPods);
  cluster.Quota("b", "", {{"nodes", Q("3")}});
  CHECK(Added(cluster.MakePlan()) == Counts{{"a", 3}});
}

TEST_CASE("a lower soft limit hides no hard one") {
  Cluster cluster;
  cluster.options.replace.consolidate = true;
  cluster.Group("large", 8, 0.4);
  cluster.Group("small", 2, 0.1);
  cluster.Node("n", "large", {App("web", "1")});
  cluster.Quota("a-soft", "", {{"nodes", Q("0")}});
  cluster.Quota("b-hard", "", {}, {{"nodes", Q("1")}});
  const Plan plan = cluster.MakePlan();
  REQUIRE(plan.kept.size() == 1);
  CHECK(plan.kept[0].limit.value().quota == "b-hard");
}

TEST_CASE("each of hundreds of quotas with selectors of their own binds the groups it selects") {
  std::mt19937_64 random(GENERATE(range(0, 5)));
  Cluster cluster;
  for (int i = 0; i < 70; ++i)
    cluster.Group(absl::StrCat("g", i), 4, 0.1, {{"team", absl::StrCat(i)}});
  cluster.Pending(40, Only(App("web", "3"), {{"team", "69"}}));
  int fit = 40;
  std::string first;
  for (int i = 100; i < 300; ++i) {
    const bool selects = random() % 2 == 0;
    const int nodes = selects ? 5 + static_cast<int>(random() % 30) : 1;
    const std::string name = absl::StrCat("q", i);
    cluster.Quota(name, absl::StrCat("team notin (", i, selects ? ",3)" : ",69)"),
                  random() % 2 == 0 ? kube::ResourceList{{"nodes", Q(absl::StrCat(nodes))}}
                                    : kube::ResourceList{{"cpu", Q(absl::StrCat(4 * nodes))}});
    if (selects && nodes < fit) first = name;
    if (selects) fit = std::min(fit, nodes);
  }
  const Plan plan = cluster.MakePlan();
  CHECK(Added(plan) == Counts{{"g69", fit}});
  const auto& reasons = plan.unschedulable.at(0).reasons;
  CHECK(std::any_of(reasons.begin(), reasons.end(), [&](const autoscaler::Reason& reason) {
    return reason.limit && reason.limit->quota == first;
  }));
}

}  // namespace
}  // namespace plimsoll::story
