// Devices, gangs, buffers and ProvisioningRequests over time.
#include <string>

#include "kube/conditions.h"
#include "tests/simulation/checker.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using absl::Hours;
using absl::Minutes;
using kube::Scenario;

struct BatchWorld : World {
  BatchWorld() {
    scenario.duration = Hours(12);
    options.loop.disruption.unneeded_time = options.loop.disruption.delay_after_add = Minutes(2);
  }
};

// The reason, if the one request's condition is true.
std::string Condition(CheckedWorld& world, const char* type) {
  const kube::Condition* found = kube::FindTrueCondition(
      world.simulation().cluster().objects().provisioning_requests.at(0).conditions, type);
  return found == nullptr ? "" : found->reason;
}

TEST_CASE("no second node is bought while the first has yet to publish its devices") {
  BatchWorld world;
  world.habits.cluster.slice_delay = Minutes(GENERATE(1, 8));
  world.scenario.faults = {.restart = GENERATE(0.0, 0.5), .until = kCalmFrom};
  world.AddGroup({.name = "gpu"});
  world.AddDevices("gpu", 4);
  world.ClaimDevices(world.AddApp({"train", 4, 100}), 2);
  CheckedWorld checked(world);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.peak() == 2);
}

TEST_CASE("a group that fell to zero is known by the devices that its nodes had") {
  BatchWorld world;
  world.scenario.faults = {.restart = 0.03, .until = kCalmFrom};
  world.AddGroup({.name = "gpu", .nodes = 1});
  world.AddDevices("gpu", 4);
  world.habits.undeclared.insert("gpu");
  world.ClaimDevices(world.AddApp({"train", 0, 100}), 2);
  world.AddQuota("devices").hard = Amounts(kDevices, 10);
  world.At(Minutes(40), Scenario::Scale{"shop/train", 8});
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(39)) == Problems());
  CHECK(checked.Size() == 0);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Pending() == 4);
  CHECK(checked.peak() == 2);
}

TEST_CASE("a gang gets no node until its minimum fits the quota") {
  BatchWorld world;
  world.AddGroup({.name = "g"});
  world.MakeGang(world.AddApp({"train", 5}), 4);
  kube::CapacityQuota& quota = world.AddQuota("cap");
  quota.hard = Amounts("nodes", 4);
  world.At(Minutes(20), Scenario::Apply{.objects = {.quotas = {quota}}});
  quota.hard = Amounts("nodes", 3);
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(19)) == Problems());
  CHECK(checked.peak() == 0);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Size() == 4);
  CHECK(checked.Pending() == 1);
}

TEST_CASE("a gang keeps its first nodes while the last are slow to come") {
  BatchWorld world;
  world.scenario.boot_delay = Minutes(12);
  world.AddGroup({.name = "g", .nodes = 2});
  world.MakeGang(world.AddApp({"train", 4}), 4);
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(14)) == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.simulation().cluster().FindNode("g-0") != nullptr);
  CHECK(checked.simulation().cluster().FindNode("g-1") != nullptr);
}

TEST_CASE("an atomic request spans groups, and keeps its room for ten minutes") {
  BatchWorld world;
  world.AddGroup({.name = "a", .max = 2});
  world.AddGroup({.name = "b", .max = 2});
  world.RequestAt(Minutes(1), "job", world.AddApp({"train", 0}), 4);
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(2)) == Problems());
  CHECK(checked.Size() == 4);
  CHECK(Condition(checked, "Provisioned").empty());
  CHECK(checked.RunUntil(Minutes(11)) == Problems());
  CHECK(checked.Size() == 4);
  CHECK(Condition(checked, "Provisioned") == "CapacityIsProvisioned");
  CHECK(checked.RunToRest() == Problems());
  CHECK(Condition(checked, "BookingExpired") == "CapacityReservationTimeExpired");
  CHECK(checked.Size() == 0);
}

TEST_CASE("an atomic request that meets a stock-out gives back the nodes that came") {
  BatchWorld world;
  world.options.loop.disruption.unneeded_time = Hours(5);
  world.scenario.faults = {.restart = GENERATE(0.0, 0.5), .until = kCalmFrom};
  world.AddGroup({.name = "a", .max = 2});
  world.AddGroup({.name = "b", .max = 2});
  world.At(absl::Seconds(1), Scenario::StockOut{"b", Minutes(50), GENERATE(false, true)});
  world.RequestAt(Minutes(1), "job", world.AddApp({"train", 0}), 4);
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(40)) == Problems());
  CHECK(Condition(checked, "Failed") == "FailedToBookCapacity");
  CHECK(checked.peak() == 2);
  CHECK(checked.Size() == 0);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Size() == 0);
}

TEST_CASE("a buffer serves a burst at once, refills, and outlasts scale-down") {
  BatchWorld world;
  world.AddGroup({.name = "g"});
  world.AddBuffer(world.AddApp({"web", 1}), 3);
  world.At(Minutes(30), Scenario::Scale{"shop/web", 4});
  world.At(Minutes(40), Scenario::Scale{"shop/web", 1});
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(30) + absl::Seconds(5)) == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.RunUntil(Minutes(33)) == Problems());
  CHECK(checked.Size() == 7);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Size() == 4);
}

TEST_CASE("a buffer gives up its quota to pods that cannot use its nodes") {
  BatchWorld world;
  world.options.loop.disruption.unneeded_time = Hours(5);
  world.AddGroup({.name = "small"});
  world.AddGroup({.name = "large", .cpu = 8, .price = 3});
  world.AddBuffer(world.AddApp({"web", 0}), 3);
  world.AddApp({"batch", 0, 7000});
  world.AddQuota("cap").hard = Amounts("nodes", 3);
  world.At(Minutes(30), Scenario::Scale{"shop/batch", 2});
  CheckedWorld checked(world);
  CHECK(checked.RunUntil(Minutes(29)) == Problems());
  CHECK(checked.Size("small") == 3);
  CHECK(checked.RunUntil(Minutes(36)) == Problems());
  CHECK(checked.Pending() == 0);
  CHECK(checked.RunToRest() == Problems());
  CHECK(checked.Size("small") == 1);
}

}  // namespace
}  // namespace plimsoll::testing
