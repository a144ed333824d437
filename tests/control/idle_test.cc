#include "tests/control/rig.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

using absl::Minutes;
using absl::Seconds;

TEST_CASE("an idle loop lists instances every two minutes, and at once when a target moves") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("busy", "a", {App("db", "3")});
  rig.Start();
  rig.RunFor(Minutes(1));
  int lists = 0;
  rig.cloud.edit_list = [&](QuirkyCloud::InstanceList& /*list*/) { ++lists; };
  rig.RunFor(Minutes(10));
  CHECK(lists == 5);

  REQUIRE(rig.real.IncreaseSize("a", 1).ok());
  rig.RunFor(Seconds(30));
  CHECK(lists == 8);
}

TEST_CASE("an idle loop lists every group's instances before it buys") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("busy", "a", {App("db", "3")});
  rig.plan.Group("b", 4, 0.1).min_size = 1;
  rig.plan.Quota("cap", "", {}, {{"nodes", Q("1")}});
  rig.options.plan.scale_up.enforce_min_size = true;
  rig.Start();
  rig.RunFor(Seconds(30));
  // One that is outside its group's target, as when a cloud rebalances its zones.
  rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) {
    if (!list.empty()) list.push_back({"cloud://extra", cloudprovider::Instance::State::kRunning});
  };
  rig.cluster.state.objects.quotas[0].hard["nodes"] = Q("2");
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("b") == 0);

  rig.cloud.edit_list = nullptr;
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("b") == 1);
}

}  // namespace
}  // namespace plimsoll::story
