#include "cloudprovider/simulated/simulated_cloud.h"

#include <atomic>
#include <functional>
#include <thread>

#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/booted_nodes.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using cloudprovider::Instance;
using cloudprovider::RefTo;
using cloudprovider::SimulatedCloud;

struct ManualClock final : Clock {
  absl::Time Now() const override { return now; }
  void SleepUntil(absl::Time wake) override {
    on_sleep();
    now = wake;
  }

  absl::Time now;
  std::function<void()> on_sleep = [] {};
};

// Group "a" has one node, n1, and room for 5.
struct SmallCloud {
  SmallCloud() {
    REQUIRE(
        cloud.AddGroup({{"a", 0, 5}, Machine("t", {{"pool", "a"}}), 0.5}, {Machine("n1")}).ok());
  }

  ManualClock clock;
  SimulatedCloud cloud{clock, {.boot_delay = absl::Minutes(1), .gpu_label = "gpu"}};
};

TEST_CASE_METHOD(SmallCloud, "new instances boot after the delay, as nodes like the template") {
  REQUIRE(cloud.IncreaseSize("a", 2).ok());
  CHECK(cloud.TargetSize("a").value() == 3);
  CHECK(cloud.Instances("a").value().back().state == Instance::State::kCreating);
  CHECK(BootedNodes(cloud, clock.now) == std::vector{Machine("n1")});

  clock.now += absl::Minutes(1);
  const std::vector<kube::Node> nodes = BootedNodes(cloud, clock.now);
  REQUIRE(nodes.size() == 3);
  CHECK(cloud.Instances("a").value().back() ==
        Instance{nodes[2].provider_id, Instance::State::kRunning});
  CHECK(nodes[1].provider_id != nodes[2].provider_id);
  CHECK(nodes[2].meta.labels ==
        kube::Labels{{"kubernetes.io/hostname", nodes[2].meta.name}, {"pool", "a"}});
  CHECK(nodes[2].capacity == Machine("t").capacity);
}

TEST_CASE_METHOD(SmallCloud, "a request that cannot be met in full changes nothing") {
  CHECK(absl::IsOutOfRange(cloud.IncreaseSize("a", 5)));
  CHECK(absl::IsOutOfRange(cloud.IncreaseSize("a", INT32_MAX)));
  CHECK(absl::IsInvalidArgument(cloud.IncreaseSize("a", 0)));
  CHECK(absl::IsNotFound(cloud.IncreaseSize("b", 1)));
  CHECK(absl::IsNotFound(cloud.DeleteNodes("a", {RefTo(Machine("n1")), RefTo(Machine("n2"))})));
  CHECK(absl::IsFailedPrecondition(cloud.DecreaseTargetSize("a", -1)));
  CHECK(absl::IsAlreadyExists(cloud.AddGroup({{"a"}})));
  CHECK(absl::IsAlreadyExists(cloud.AddGroup({{"b"}}, {Machine("n1")})));
  CHECK(absl::IsResourceExhausted(cloud.AddGroup({{"b", 0, INT32_MAX}}, {}, INT32_MAX)));
  CHECK(cloud.TargetSize("a").value() == 1);
  CHECK(cloud.NodeGroups().value().size() == 1);
}

TEST_CASE_METHOD(SmallCloud, "deleting a node or taking back a request lowers the target") {
  REQUIRE(cloud.IncreaseSize("a", 3).ok());
  CHECK(cloud.DecreaseTargetSize("a", -2).ok());
  CHECK(BootedNodes(cloud, clock.now).size() == 1);
  CHECK(cloud.DeleteNodes("a", {RefTo(Machine("n1")), RefTo(Machine("n1"))}).ok());
  CHECK(cloud.TargetSize("a").value() == 1);
  CHECK(BootedNodes(cloud, clock.now).empty());
  CHECK_FALSE(cloud.NodeGroupForNode(RefTo(Machine("n1"))).value().has_value());
}

TEST_CASE_METHOD(SmallCloud, "a node is found by provider ID, or by name if it has none") {
  CHECK(cloud.NodeGroupForNode({.provider_id = "cloud://n1"}).value().value().id == "a");
  CHECK(cloud.NodeGroupForNode({.name = "n1"}).value().value().id == "a");
  CHECK_FALSE(cloud.NodeGroupForNode({"elsewhere://n1", "n1"}).value().has_value());
}

TEST_CASE_METHOD(SmallCloud, "a member or a renamed template is priced over the period") {
  REQUIRE(cloud.AddGroup({{"g"}, Machine("t", {{"pool", "a"}, {"gpu", "t4"}}), 3.0}).ok());
  const auto price = [&](const cloudprovider::NodeRef& node) {
    return cloud.NodePrice(node, clock.now, clock.now + absl::Hours(2));
  };
  CHECK(price(RefTo(Machine("n1"))).value() == 1);
  CHECK(price(RefTo(cloud.Template("a").value())).value() == 1);
  CHECK(price({.name = "renamed", .labels = {{"pool", "a"}, {"gpu", "t4"}}}).value() == 6);
  CHECK(absl::IsNotFound(price({.name = "stranger"}).status()));
  CHECK(cloud.GpuTypes().value() == std::vector<std::string>{"t4"});
}

TEST_CASE_METHOD(SmallCloud, "only a group with options of its own offers any") {
  REQUIRE(cloud.AddGroup({.group = {"z"}, .options = {{.zero_or_max = true}}}).ok());
  CHECK(cloud.Options("z", {}).value().zero_or_max);
  CHECK(absl::IsUnimplemented(cloud.Options("a", {}).status()));
}

TEST_CASE("a lag comes before the effect, and a hang after it") {
  ManualClock clock;
  SimulatedCloud cloud(clock,
                       {.increase_lag = absl::Seconds(20), .increase_hang = absl::Seconds(8)});
  REQUIRE(cloud.AddGroup({{"a", 0, 5}}).ok());
  std::vector<int32_t> seen;
  clock.on_sleep = [&] { seen.push_back(cloud.TargetSize("a").value()); };
  CHECK(cloud.IncreaseSize("a", 2).ok());
  CHECK(seen == std::vector{0, 2});
  CHECK(clock.now == absl::FromUnixSeconds(28));
}

TEST_CASE("new names are valid, and avoid those of an earlier simulated cloud") {
  ManualClock clock;
  SimulatedCloud cloud(clock, {});
  REQUIRE(cloud.AddGroup({{"My_Pool", 0, 5}}, {Machine("sim-my-pool-2")}, 1).ok());
  CHECK(BootedNodes(cloud, clock.now).at(1).meta.name == "sim-my-pool-3");
}

TEST_CASE_METHOD(SmallCloud, "callers that race never pass the maximum") {
  std::atomic<int> granted = 0;
  {
    std::vector<std::jthread> callers(16);
    for (auto& caller : callers)
      caller = std::jthread([&] { granted += cloud.IncreaseSize("a", 1).ok(); });
  }
  CHECK(granted == 4);
  CHECK(cloud.TargetSize("a").value() == 5);
}

}  // namespace
}  // namespace plimsoll::testing
