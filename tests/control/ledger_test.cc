#include "autoscaler/control/ledger.h"

#include <fstream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tests/control/rig.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

using autoscaler::Ledger;

std::string Version1() {
  std::stringstream text;
  text << std::ifstream(PLIMSOLL_TEST_DATA "/ledger/version-1.json").rdbuf();
  return text.str();
}

TEST_CASE("a version 1 ledger opens whole") {
  const absl::Time at =
      absl::FromCivil(absl::CivilSecond(2026, 1, 2, 3, 4, 5), absl::UTCTimeZone());
  const Ledger expected = {.serial = 42,
                           .requests = {{.group = "general",
                                         .prior_target = 3,
                                         .delta = 2,
                                         .sent = at,
                                         .expires = at + absl::Minutes(15),
                                         .labels = {{"pool", "general"}},
                                         .capacity = {{"cpu", Q("4")}, {"memory", Q("16Gi")}}}},
                           .removals = {{"n1", "spot", Ledger::Removal::Phase::kEvicting,
                                         at - absl::Seconds(65), true, true, true, 40}},
                           .replacements = {{.id = 40,
                                             .roll = true,
                                             .phase = Ledger::Swap::Phase::kDraining,
                                             .since = at - absl::Seconds(185),
                                             .remove = {"n1"},
                                             .add = {{"spot", 1, true, {"n7"}}}}},
                           .stopped_rolls = {{"gpu", "image=old"}}};
  CHECK((autoscaler::ParseLedger(Version1()).value() == expected));
  CHECK((autoscaler::ParseLedger(FormatLedger(expected)).value() == expected));
}

TEST_CASE("a ledger that is damaged or newer stops growth, and is left as it is") {
  const auto [from, to, says] = GENERATE(table<std::string, std::string, std::string>({
      {"\"version\": 1", "\"version\": 2", "newer"},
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
  const std::string text = rig.cluster.ledger = absl::StrReplaceAll(Version1(), {{from, to}});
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
  CHECK(rig.Size("general") == 2);
}

}  // namespace
}  // namespace plimsoll::story
