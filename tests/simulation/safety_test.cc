#include <cstdlib>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/simulation/checker.h"
#include "tests/simulation/relays.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

struct ForgetfulCluster final : ClusterRelay {
  using ClusterRelay::ClusterRelay;
  absl::Status WriteLedger(const std::string&, const std::string&) override {
    return absl::OkStatus();
  }
};

struct CloudThatHidesBoots final : CloudRelay {
  using CloudRelay::CloudRelay;
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override {
    absl::StatusOr<std::vector<Instance>> all = real.Instances(group);
    if (!all.ok()) return all;
    std::erase_if(*all, [](const Instance& i) { return i.state == Instance::State::kCreating; });
    return all;
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    const absl::StatusOr<std::vector<Instance>> running = Instances(group);
    if (!running.ok()) return running.status();
    return static_cast<int32_t>(running->size());
  }
};

// The loop sees the objects as `edit` leaves them.
Simulation::Hooks Editing(void (*edit)(kube::Objects&)) {
  struct EditedCluster final : ClusterRelay {
    EditedCluster(autoscaler::Cluster& cluster, void (*change)(kube::Objects&))
        : ClusterRelay(cluster), apply(change) {}
    Observation Observe() override {
      Observation seen = real.Observe();
      apply(copy.objects = seen.state->objects);
      seen.state = &copy;
      seen.pod_changes = nullptr;
      return seen;
    }

    void (*apply)(kube::Objects&);
    autoscaler::ClusterState copy;
  };
  return {.wrap_cluster = [edit](autoscaler::Cluster& cluster) {
    return std::make_unique<EditedCluster>(cluster, edit);
  }};
}

bool SomeWorldWithPoliciesSays(const char* words, const Simulation::Hooks& hooks) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    World world = RandomWorld(seed, {}, true);
    AddPricesAndPolicies(world);
    for (const std::string& problem : Problems(CheckedWorld(world, hooks).RunUntil(kCalmFrom))) {
      if (problem.find(words) != std::string::npos) return true;
    }
  }
  return false;
}

bool SomeBatchWorldSays(const char* words, const Simulation::Hooks& hooks) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    World world = RandomWorld(seed, {});
    AddBatchWork(world);
    for (const std::string& problem : CheckedWorld(world, hooks).RunToRest()) {
      if (problem.find(words) != std::string::npos) return true;
    }
  }
  return false;
}

bool SomeSeedPassesALimit(const Simulation::Hooks& hooks) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    for (const std::string& problem : CheckedWorld(RandomWorld(seed, {}), hooks).RunToRest()) {
      if (problem.find("past its limit") != std::string::npos) return true;
    }
  }
  return false;
}

std::vector<std::string> HabitsOf(uint64_t seed) {
  const char* given = std::getenv("PLIMSOLL_HABITS");
  if (given == nullptr) return RandomHabits(seed);
  std::vector<std::string> names = absl::StrSplit(given, ',', absl::SkipEmpty());
  for (const std::string& name : names) REQUIRE_THAT(AllHabits(), Catch::VectorContains(name));
  return names;
}

// PLIMSOLL_SEEDS=FIRST-LAST runs any range, PLIMSOLL_HABITS=NAME,... gives each world just those
// habits, PLIMSOLL_REPLACING=1 turns rolls and savings on in all and not only in the odd ones,
// PLIMSOLL_POLICIES=1 likewise adds prices, scopes and policies to all, PLIMSOLL_BATCH=1 adds
// devices, gangs, buffers and requests to all, and PLIMSOLL_TRACE=1 prints all that happens.
TEST_CASE("random worlds keep their limits, make progress, do no harm and come to rest",
          "[seeds]") {
  const char* range = std::getenv("PLIMSOLL_SEEDS");
  const std::vector<std::string> ends = absl::StrSplit(range == nullptr ? "0-249" : range, '-');
  uint64_t first = 0;
  uint64_t last = 0;
  REQUIRE(absl::SimpleAtoi(ends.front(), &first));
  REQUIRE(absl::SimpleAtoi(ends.back(), &last));
  for (uint64_t seed = first; seed <= last; ++seed) {
    World world = RandomWorld(seed, HabitsOf(seed),
                              std::getenv("PLIMSOLL_REPLACING") != nullptr || seed % 2 == 1);
    if (std::getenv("PLIMSOLL_POLICIES") != nullptr || seed % 4 >= 2) AddPricesAndPolicies(world);
    if (std::getenv("PLIMSOLL_BATCH") != nullptr || seed % 3 == 0) AddBatchWork(world);
    const Problems problems = CheckedWorld(world).RunToRest();
    INFO("seed " << seed << " (" << absl::StrJoin(world.habit_names, ",")
                 << "): " << absl::StrJoin(problems, "; "));
    CHECK(problems.empty());
  }
}

TEST_CASE("worlds with policies and rare coincidences hold too") {
  const uint64_t seed =
      GENERATE(2127,   // A pod that tolerates the drain moves between two old nodes.
               2238,   // A zone's last node goes while spread pods are pending.
               2365,   // The write that undoes a step fails.
               3323,   // The room that is bought again for a replacement comes slowly.
               5634,   // A pod that tolerates the drain prefers its node to a smaller one.
               7189,   // A saving would drain first beside a backlog.
               9750);  // One of a saving's two groups fails for good.
  World world = RandomWorld(seed, RandomHabits(seed), seed % 2 == 1);
  AddPricesAndPolicies(world);
  CHECK(CheckedWorld(world).RunToRest() == Problems());
}

TEST_CASE("worlds with batch work and rare coincidences hold too") {
  const uint64_t seed = GENERATE(
      39,     // A buffer's node comes in a zone that its pods cannot use.
      987,    // Only a gang that is short of pods could use a replacement's node.
      993,    // A buffer's node has GPUs that the buffer does not ask for.
      1263,   // A drain packs two buffers more tightly than a scale-up does.
      1517,   // The template changes while a node has yet to publish its devices.
      1991,   // Expendable pods fill a buffer's new node, and spoil it for the buffer's spread.
      2222,   // A node of a size that is new to its group has yet to publish them.
      2812,   // So has a group's first node, and nothing declares them.
      1236);  // A gang has fewer pods than its minimum, so an evicted one would not start again.
  CAPTURE(seed);
  World world = RandomWorld(seed, RandomHabits(seed), seed % 2 == 1);
  if (seed % 4 >= 2) AddPricesAndPolicies(world);
  AddBatchWork(world);
  CHECK(CheckedWorld(world).RunToRest() == Problems());
}

TEST_CASE("worlds with rare coincidences hold too") {
  const uint64_t seed =
      GENERATE(2027,        // A delete fails, and another machine's end hides that.
               3117, 3860,  // A node whose delete got no answer counts for spread.
               9608);       // A PodDisruptionBudget covers expendable pods.
  CAPTURE(seed);
  const World world = RandomWorld(seed, HabitsOf(seed), true);
  CHECK(CheckedWorld(world).RunToRest() == Problems());
}

TEST_CASE("the checker catches a loop whose ledger is never stored") {
  CHECK(SomeSeedPassesALimit({.wrap_cluster = [](autoscaler::Cluster& cluster) {
    return std::make_unique<ForgetfulCluster>(cluster);
  }}));
}

TEST_CASE("the checkers catch a loop that misreads prices, scopes or policies") {
  CHECK(
      SomeWorldWithPoliciesSays("pricePerHour, past its limit", Editing([](kube::Objects& objects) {
                                  for (kube::CapacityQuota& quota : objects.quotas)
                                    quota.hard.erase(kube::kPricePerHour);
                                })));
  CHECK(SomeWorldWithPoliciesSays("past its limit", Editing([](kube::Objects& objects) {
                                    for (kube::CapacityQuota& quota : objects.quotas) {
                                      if (quota.exempt.Any())
                                        quota.exempt = kube::ScaleReasons::All();
                                    }
                                  })));
  CHECK(SomeWorldWithPoliciesSays("has no open window", Editing([](kube::Objects& objects) {
                                    for (kube::DisruptionPolicy& policy :
                                         objects.disruption_policies)
                                      policy.windows.clear();
                                  })));
  CHECK(SomeWorldWithPoliciesSays("is paused", Editing([](kube::Objects& objects) {
                                    for (kube::DisruptionPolicy& policy :
                                         objects.disruption_policies)
                                      policy.paused = false;
                                  })));
  for (const char* words : {"at once, and has", "in a period, and has"}) {
    CHECK(SomeWorldWithPoliciesSays(words, Editing([](kube::Objects& objects) {
                                      for (kube::DisruptionPolicy& policy :
                                           objects.disruption_policies)
                                        policy.budgets.clear();
                                    })));
  }
}

TEST_CASE("the checkers catch a loop that misreads device limits, gangs or buffers") {
  CHECK(SomeBatchWorldSays("draDevices/any, past its limit", Editing([](kube::Objects& objects) {
                             for (kube::CapacityQuota& quota : objects.quotas)
                               quota.hard.erase(kDevices);
                           })));
  CHECK(SomeBatchWorldSays("would run on a new node", Editing([](kube::Objects& objects) {
                             for (kube::PodGroup& gang : objects.pod_groups) gang.min_count = 99;
                           })));
  CHECK(SomeBatchWorldSays("has no room",
                           Editing([](kube::Objects& objects) { objects.buffers.clear(); })));
}

TEST_CASE("the checker catches a loop that does not count upcoming nodes") {
  CHECK(SomeSeedPassesALimit({.wrap_cloud = [](cloudprovider::CloudProvider& cloud) {
    return std::make_unique<CloudThatHidesBoots>(cloud);
  }}));
}

}  // namespace
}  // namespace plimsoll::testing
