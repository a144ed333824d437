#include "autoscaler/actuation/ledger.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "autoscaler/actuation/ledger_memory.h"
#include "tests/control/rig.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

using autoscaler::Ledger;

std::string Stored(const std::string& file = "version-1.json") {
  std::stringstream text;
  text << std::ifstream(PLIMSOLL_TEST_DATA "/ledger/" + file).rdbuf();
  return text.str();
}

TEST_CASE("a version 1 ledger opens whole") {
  const absl::Time at =
      absl::FromCivil(absl::CivilSecond(2026, 1, 2, 3, 4, 5), absl::UTCTimeZone());
  const Ledger expected = {
      .serial = 42,
      .requests = {{.group = "general",
                    .prior_target = 3,
                    .delta = 2,
                    .sent = at,
                    .expires = at + absl::Minutes(15),
                    .labels = {{"pool", "general"}},
                    .capacity = {{"cpu", Q("4")}, {"memory", Q("16Gi")}},
                    .newest_node = at + absl::Minutes(15),
                    .progressed = at}},
      .removals = {{"n1", "spot", Ledger::Removal::Phase::kEvicting, at - absl::Seconds(65), true,
                    true, true, 40, false, kube::ScaleReason::kDrifted, true}},
      .replacements = {{.id = 40,
                        .reason = kube::ScaleReason::kDrifted,
                        .phase = Ledger::ReplacementRecord::Phase::kDraining,
                        .since = at - absl::Seconds(185),
                        .remove = {"n1"},
                        .add = {{"spot", 1, true, {"n7"}}}}},
      .stopped_rolls = {{"gpu", "image=old"}}};
  CHECK((autoscaler::ParseLedger(Stored()).value() == expected));
  CHECK((autoscaler::ParseLedger(FormatLedger(expected)).value() == expected));
}

TEST_CASE("a ledger that the first release wrote keeps every value, and its request is charged") {
  const std::string text = Stored("written-by-28721d7.json");
  const auto again = nlohmann::json::parse(FormatLedger(autoscaler::ParseLedger(text).value()));
  for (const nlohmann::json& change : nlohmann::json::diff(nlohmann::json::parse(text), again))
    CHECK((change["op"] == "add" || change["path"] == "/version" ||
           absl::EndsWith(change["path"].get<std::string>(), "/roll")));
  for (const nlohmann::json& roll : again["replacements"]) CHECK(roll["reason"] == "Drifted");

  Rig rig;
  rig.plan.Group("general", 4, 0.1);
  rig.plan.Group("other", 4, 0.2);
  for (int i = 0; i < 6; ++i) rig.plan.Node("n" + std::to_string(i), "general", {App("db", "3")});
  rig.plan.Quota("all", "", {}, {{"nodes", Q("7")}});
  rig.plan.Pending(2, App("web", "3"));
  rig.cluster.ledger = text;
  rig.Start();
  rig.RunFor(absl::Minutes(14));
  CHECK(rig.cloud.increases == 0);
  rig.RunFor(absl::Minutes(2));
  CHECK(rig.Size("general") + rig.Size("other") == 7);
}

TEST_CASE("a version 3 ledger keeps every value") {
  const std::string text = Stored("written-by-e86bbbe.json");
  auto expected = nlohmann::json::parse(text);
  expected.update({{"version", 4}, {"provisioning", nlohmann::json::array()}});
  CHECK(nlohmann::json::parse(FormatLedger(autoscaler::ParseLedger(text).value())) == expected);
}

TEST_CASE("a ledger that is damaged or newer stops growth, and is left as it is") {
  const auto [from, to, says] = GENERATE(table<std::string, std::string, std::string>({
      {"\"version\": 1", "\"version\": 5", "newer"},
      {"\"serial\": 42,", "\"serial\": 42", "unreadable"},
      {"\"delta\": 2", "\"delta\": -2", "unreadable"},
      {"\"delta\": 2", "\"delta\": 4294967298", "unreadable"},
      {"\"priorTarget\": 3,", "", "priorTarget"},
      {"Evicting", "Vanishing", "Vanishing"},
      {"16Gi", "16GB", "16GB"},
  }));
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(1, App("web", "3"));
  const std::string text = rig.cluster.ledger = absl::StrReplaceAll(Stored(), {{from, to}});
  rig.Start();
  rig.RunFor(absl::Minutes(5));
  CHECK(absl::StrContains(rig.last.message(), says));
  CHECK(rig.Count("LedgerUnusable") == 1);
  CHECK(rig.cluster.ledger == text);
  CHECK(rig.Size("a") == 0);

  rig.cluster.ledger.clear();
  rig.RunFor(absl::Seconds(10));
  CHECK(rig.Size("a") == 1);
}

TEST_CASE("no call is made unless its record is known to be stored") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(1, App("web", "3"));
  rig.cluster.ledger_write = absl::DeadlineExceededError("stored, but not answered");
  rig.Start();
  rig.RunFor(absl::Minutes(1));
  CHECK(rig.cloud.increases == 0);

  rig.cluster.ledger_write = absl::OkStatus();
  rig.RunFor(absl::Seconds(10));
  CHECK(rig.cloud.increases == 1);
}

TEST_CASE("a request that another process recorded meanwhile is charged") {
  Rig rig;
  rig.plan.Group("general", 4, 0.1);
  rig.plan.Group("other", 4, 0.2);
  rig.plan.Quota("all", "", {}, {{"nodes", Q("2")}});
  rig.Start();
  rig.RunFor(absl::Seconds(30));

  const absl::Time now = rig.clock.now;
  rig.cluster.ledger = autoscaler::FormatLedger(
      {.serial = 7,
       .requests = {
           {.group = "general", .delta = 2, .sent = now, .expires = now + absl::Minutes(15)}}});
  rig.plan.Pending(4, App("web", "3"));
  rig.cluster.state.objects.pods = rig.plan.state.objects.pods;
  for (kube::Pod& pod : rig.cluster.state.objects.pods) pod.marked_unschedulable = true;
  rig.RunFor(absl::Minutes(14));
  CHECK(rig.cloud.increases == 0);
  rig.RunFor(absl::Minutes(2));
  CHECK(rig.Size("general") + rig.Size("other") == 2);
}

// Four pods want a node each, two nodes are allowed, and the call for them has had no answer.
void LeaveInDoubt(Rig& rig) {
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Group("b", 4, 0.2);
  rig.plan.Quota("all", "", {}, {{"nodes", Q("2")}});
  rig.plan.Pending(4, App("web", "3"));
  rig.cloud.increase_answer = absl::DeadlineExceededError("");
  rig.Start();
  rig.RunFor(absl::Seconds(30));
  REQUIRE(rig.cloud.increases == 1);
}

TEST_CASE("a standby restores a ledger that was lost, and leaves one that has moved on") {
  Rig rig;
  LeaveInDoubt(rig);
  autoscaler::Loop standby(rig.cluster, rig.cloud, rig.clock, rig.options);
  REQUIRE(standby.StandBy().ok());
  const auto requests = [&] {
    return autoscaler::ParseLedger(rig.cluster.ledger)->requests.size();
  };

  SECTION("lost, with the leader gone") {
    rig.cluster.ledger.clear();
    REQUIRE(standby.StandBy().ok());
    rig.Restart();
    rig.RunFor(absl::Minutes(10));
    CHECK(rig.cloud.increases == 1);
  }
  SECTION("lost, and begun again by a process that never saw it") {
    rig.cluster.ledger.clear();
    rig.cluster.state.objects.pods.clear();
    rig.Restart();
    rig.RunFor(absl::Seconds(10));
    REQUIRE(requests() == 0);
    for (int i = 0; i < 3; ++i) {
      REQUIRE(standby.StandBy().ok());
      rig.RunFor(absl::Seconds(10));
      CHECK(requests() == 1);
    }
  }
  SECTION("moved on") {
    rig.cluster.state.objects.pods.clear();
    rig.RunFor(absl::Minutes(16));
    REQUIRE(standby.StandBy().ok());
    CHECK(requests() == 0);
  }
}

TEST_CASE("a request waits in full under a leader on another machine, whose clock is ahead") {
  Rig rig;
  LeaveInDoubt(rig);
  rig.clock.now += absl::Hours(2);
  rig.loop.emplace(rig.cluster, rig.cloud, rig.clock, rig.options,
                   autoscaler::Loop::Live{false, false, 1, "another"});
  rig.RunFor(absl::Minutes(14));
  CHECK(rig.cloud.increases == 1);
  rig.RunFor(absl::Minutes(2));
  CHECK(rig.cloud.increases == 2);
}

TEST_CASE("hard limits that vanish while no process runs go on binding for a while") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Quota("all", "", {}, {{"nodes", Q("2")}});
  rig.plan.Pending(4, App("web", "3"));
  rig.on_boot = [](kube::Node&) { return false; };
  rig.Start();
  rig.RunFor(absl::Seconds(30));
  rig.cluster.state.objects.quotas.clear();
  const bool restarts = GENERATE(false, true);
  if (restarts) rig.Restart();
  rig.RunFor(absl::Minutes(9));
  CHECK(rig.Size("a") == (restarts ? 2 : 4));
  rig.RunFor(absl::Minutes(2));
  CHECK(rig.Size("a") == 4);
}

TEST_CASE("a back-off, and the charge of a group that cannot be read, outlast a restart") {
  Rig rig;
  rig.plan.Group("full", 4, 0.1);
  rig.plan.Group("slow", 4, 0.2);
  rig.plan.Group("spare", 4, 0.3);
  rig.plan.Quota("all", "", {}, {{"nodes", Q("2")}});
  rig.plan.Pending(4, App("web", "3"));
  rig.cloud.full_group = "full";
  rig.on_boot = [](kube::Node&) { return false; };
  rig.Start();
  rig.RunFor(absl::Minutes(4) + absl::Seconds(30));
  REQUIRE(rig.Size("slow") == 2);
  REQUIRE(autoscaler::ParseLedger(rig.cluster.ledger)->requests.empty());
  rig.cloud.unreadable_group = "slow";
  rig.Restart();
  rig.RunFor(absl::Minutes(5));
  CHECK(rig.cloud.increases == 2);

  rig.cluster.state.objects.quotas.clear();
  rig.RunFor(absl::Seconds(10));
  CHECK(rig.Size("spare") == 4);
  CHECK(rig.cloud.increases == 3);
}

TEST_CASE("machines outside the target stay charged while their list cannot be read") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Group("b", 4, 0.2);
  rig.plan.Quota("all", "", {}, {{"nodes", Q("2")}});
  rig.plan.Pending(1, App("web", "3"));
  rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) { list.push_back({"held"}); };
  rig.Start();
  rig.RunFor(absl::Minutes(1));
  rig.cloud.unlistable_group = "a";
  if (GENERATE(false, true)) rig.Restart();
  rig.RunFor(absl::Minutes(100));
  CHECK(rig.cloud.increases == 0);
  CHECK(rig.Count("CloudProviderFault") <= 8);
  rig.RunFor(absl::Minutes(55));
  CHECK(rig.cloud.increases == 1);
}

TEST_CASE("the ledger's memory fits its annotation, and keeps what cannot be learnt again") {
  std::mt19937_64 random(1);
  autoscaler::LedgerMemory memory;
  for (int i = 0; i < 50'000; ++i)
    memory.learnt["large"].machines.push_back(static_cast<uint32_t>(random()));
  for (int i = 0; i < 10'000; ++i)
    memory.learnt["group-" + std::to_string(random())].size = i % 100 == 0 ? 3 : 0;
  const std::string text = EncodeMemory(memory);
  CHECK(text.size() <= autoscaler::kMostMemoryBytes);
  int charged = 0;
  const autoscaler::LedgerMemory kept = autoscaler::DecodeMemory(text).value();
  for (const auto& [name, group] : kept.learnt) charged += group.size;
  CHECK(charged == 300);
  CHECK_FALSE(autoscaler::DecodeMemory(text.substr(0, text.size() / 2)).ok());
}

TEST_CASE("a new leader grows no group until its own plugin shows the last leader's increase") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("first", "a", {App("db", "3")});
  rig.plan.Pending(5, App("web", "3"));
  rig.Start();
  rig.RunFor(absl::Seconds(15));
  REQUIRE(rig.Size("a") == 6);

  // Such a plugin would set the target to the one that it has cached, plus the delta.
  rig.cloud.extra_target = -5;
  rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) { list.resize(1); };
  kube::Pod another = rig.cluster.state.objects.pods.back();
  another.meta.name = another.meta.uid = "another";
  rig.cluster.state.objects.pods.push_back(another);
  rig.Restart();
  rig.RunFor(absl::Seconds(30));
  CHECK(rig.cloud.increases == 1);

  rig.cloud.extra_target = 0;
  rig.cloud.edit_list = nullptr;
  rig.RunFor(absl::Seconds(20));
  CHECK(rig.Size("a") == 7);
}

TEST_CASE("terminating machines are not taken for the Nodes that a stale list has yet to show") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("old", "a", {});
  rig.plan.Quota("cap", "", {}, {{"nodes", Q("2")}});
  rig.plan.Pending(3, App("web", "3"));
  rig.options.plan.scale_down.enabled = false;
  rig.options.plan.scale_up.new_pod_delay = absl::Minutes(10);
  for (kube::Pod& pod : rig.plan.state.objects.pods) pod.meta.created = rig.clock.now;
  rig.Start();
  const std::string old = rig.real.Instances("a").value().front().id;
  rig.cloud.edit_list = [&](QuirkyCloud::InstanceList& list) { list = {{old}}; };
  rig.RunFor(absl::Minutes(1));

  REQUIRE(rig.real.IncreaseSize("a", 1).ok());
  REQUIRE(rig.real.DeleteNodes("a", {{old, "old"}}).ok());
  rig.RunFor(absl::Minutes(12));
  CHECK(rig.cloud.increases == 0);
}

}  // namespace
}  // namespace plimsoll::story
