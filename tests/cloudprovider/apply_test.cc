#include "absl/synchronization/notification.h"
#include "autoscaler/actuation/provider_session.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using autoscaler::ApplyReport;
using autoscaler::ScaleUp;
using Words = std::vector<std::string>;

struct LedgerInMemory final : autoscaler::LedgerBackend {
  absl::StatusOr<std::string> ReadLedger() override { return text; }
  absl::Status WriteLedger(const std::string&, const std::string& next) override {
    if (failure.ok()) text = next;
    return failure;
  }

  std::string text;
  absl::Status failure;
};

struct SetClock final : Clock {
  absl::Time Now() const override { return now; }
  void SleepUntil(absl::Time wake) override { now = wake; }

  absl::Time now = absl::FromUnixSeconds(1'800'000'000);
};

// Three empty groups, and a plan to grow them by 1, 3 and 1.
struct Planned {
  Planned() {
    for (const char* id : {"a", "b", "c"}) plugin.AddGroup(id, 0);
    ReadGroups();
  }

  // As a new command would.
  void ReadGroups() {
    session.emplace(*client, clock, autoscaler::RegistryOptions(), nullptr, &ledger);
    REQUIRE(session->LoadLedger().ok());
    REQUIRE(session->ReadGroups(state, options).ok());
  }

  Words Apply() {
    report = session->Apply(state, options, scale_ups);
    Words outcomes;
    for (const auto& step : report.scale_ups) outcomes.emplace_back(ToString(step.outcome));
    return outcomes;
  }

  TestPlugin plugin;
  std::unique_ptr<cloudprovider::CloudProvider> client = Connect(plugin.server->Address());
  SetClock clock;
  LedgerInMemory ledger;
  std::optional<autoscaler::ProviderSession> session;
  autoscaler::ClusterState state;
  autoscaler::PlanOptions options;
  std::vector<ScaleUp> scale_ups = {{"a", 1}, {"b", 3}, {"c", 1}};
  ApplyReport report;
};

TEST_CASE_METHOD(Planned, "each group is grown once, and its new nodes are then upcoming") {
  CHECK(Apply() == Words{"grew", "grew", "grew"});
  CHECK(report.status.ok());
  CHECK(report.scale_ups[1].target_before == 0);
  CHECK(report.scale_ups[1].target_after == 3);

  CHECK(Apply() == Words{"not tried", "not tried", "not tried"});
  CHECK(plugin.increases == Words{"a+1", "b+3", "c+1"});
  ReadGroups();
  CHECK(state.groups[1].upcoming == 3);
}

TEST_CASE_METHOD(Planned, "the target says what a call did, and any trouble stops the rest") {
  struct Row {
    std::string story;
    absl::Status answer;
    int growth;
    std::string outcome;
  };
  const Row row = GENERATE(values<Row>({
      {"refused", absl::ResourceExhaustedError("sold out"), 0, "not grown"},
      {"failed part-way", absl::InternalError("oops"), 2, "grew in part"},
      {"failed after saving the size", absl::UnknownError("oops"), 3, "grew"},
      {"started one machine whatever the delta", absl::OkStatus(), 1, "grew in part"},
      {"started too many", absl::OkStatus(), 4, "grew"},
      {"said OK, and nothing moved", absl::OkStatus(), 0, "unknown"},
      {"timed out", absl::DeadlineExceededError(""), 0, "unknown"},
      {"timed out while still starting machines", absl::DeadlineExceededError(""), 1, "unknown"},
      {"dropped the connection", absl::UnavailableError(""), 0, "unknown"},
      {"was cancelled", absl::CancelledError(""), 0, "unknown"},
  }));
  CAPTURE(row.story);
  plugin.increase = [&](const std::string& id, int32_t delta) {
    plugin.pools[id].target += id == "b" ? row.growth : delta;
    return id == "b" ? row.answer : absl::OkStatus();
  };

  CHECK(Apply() == Words{"grew", row.outcome, "not tried"});
  CHECK(plugin.increases == Words{"a+1", "b+3"});
  CHECK(report.scale_ups[1].target_after == row.growth);
  CHECK(report.scale_ups[1].error == report.status);
  CHECK(Says(report.status, plugin.server->Address() + ": NodeGroupIncreaseSize for \"b\""));
}

TEST_CASE_METHOD(Planned, "a call that blocks past the timeout is found to have taken effect") {
  absl::Notification release;
  plugin.before_answering = [&] { release.WaitForNotification(); };
  client = Connect(plugin.server->Address(), absl::Seconds(2));
  ReadGroups();
  CHECK(Apply() == Words{"grew", "not tried", "not tried"});
  CHECK(absl::IsDeadlineExceeded(report.status));
  release.Notify();
  plugin.server.reset();
  CHECK(plugin.increases == Words{"a+1"});
}

TEST_CASE_METHOD(Planned, "a request whose effect cannot be read is unknown") {
  const std::string rpc = GENERATE("Refresh", "NodeGroupTargetSize");
  plugin.increase = [&](const std::string& id, int32_t delta) {
    plugin.pools[id].target += delta;
    plugin.failures[rpc] = absl::UnavailableError("busy");
    return absl::OkStatus();
  };
  CHECK(Apply() == Words{"unknown", "not tried", "not tried"});
  CHECK_FALSE(report.scale_ups[0].target_after.has_value());
  CHECK(Says(report.status, rpc));
}

TEST_CASE_METHOD(Planned, "a target that moves while an earlier group grows stops the plan there") {
  plugin.increase = [&](const std::string& id, int32_t delta) {
    plugin.pools[id].target += delta;
    plugin.pools["b"].target = 5;
    return absl::OkStatus();
  };
  CHECK(Apply() == Words{"grew", "not tried", "not tried"});
  CHECK(Says(report.scale_ups[1].error, "moved from 0 to 5"));
}

TEST_CASE_METHOD(Planned, "requests share a quota, and the one that would pass it is not sent") {
  state.objects.quotas.push_back(
      {.meta = {.name = "all"}, .hard = {{"nodes", kube::Quantity::FromValue(4)}}});
  CHECK(Apply() == Words{"grew", "grew", "not tried"});
  CHECK(Says(report.status, "4 nodes in quota \"all\""));
  CHECK(plugin.increases.size() == 2);
}

TEST_CASE_METHOD(Planned,
                 "a group that only its template describes gets one node under a cpu limit") {
  state.objects.quotas.push_back(
      {.meta = {.name = "cpus"}, .hard = {{"cpu", kube::Quantity::FromValue(32)}}});
  CHECK(Apply() == Words{"grew", "grew in part", "grew"});
  CHECK(plugin.increases == Words{"a+1", "b+1", "c+1"});
  CHECK(Says(report.status, "until one has registered"));
}

TEST_CASE_METHOD(Planned, "the next command charges a request that the cloud does not show") {
  const auto [answer, minutes] = GENERATE(table<absl::Status, int>(
      {{absl::OkStatus(), 2}, {absl::UnknownError("oops"), 2}, {absl::UnavailableError(""), 15}}));
  plugin.increase = [answer = answer](const std::string&, int32_t) { return answer; };
  scale_ups = {{"b", 3}};
  Apply();
  const auto charged_after = [&](absl::Duration wait) {
    clock.now += wait;
    ReadGroups();
    return state.groups[1].upcoming + state.groups[1].doubtful;
  };
  CHECK(charged_after(absl::Minutes(minutes) - absl::Seconds(1)) == 3);
  CHECK(charged_after(absl::Seconds(2)) == 0);
}

TEST_CASE_METHOD(Planned, "an increase that terminating machines hide stays charged") {
  plugin.pools["a"].instances = {{"cloud://n1"}, {"cloud://n2"}};
  state.objects.nodes = {Machine("n1"), Machine("n2")};
  const absl::Status answer = GENERATE(absl::OkStatus(), absl::UnknownError("oops"));
  plugin.increase = [&](const std::string& id, int32_t delta) {
    plugin.pools[id].target += delta;
    return answer;
  };
  scale_ups = {{"a", 1}};
  ReadGroups();
  Apply();
  clock.now += absl::Minutes(10);
  ReadGroups();
  CHECK(state.groups[0].upcoming + state.groups[0].doubtful == 1);
}

TEST_CASE_METHOD(Planned, "an unanswered increase ends with its Node, though a machine has left") {
  plugin.pools["a"].instances = {{"cloud://old", cloudprovider::Instance::State::kDeleting}};
  plugin.increase = [](const std::string&, int32_t) { return absl::DeadlineExceededError(""); };
  scale_ups = {{"a", 1}};
  ReadGroups();
  Apply();
  clock.now += absl::Minutes(1);
  plugin.pools["a"] = {1, {{"cloud://new"}}};
  state.objects.nodes = {Machine("new")};
  state.objects.nodes[0].meta.created = clock.now;
  ReadGroups();
  CHECK(state.groups[0].backoff.empty());
  CHECK(state.groups[0].upcoming + state.groups[0].doubtful == 0);
}

TEST_CASE_METHOD(Planned,
                 "a group that leaves the list keeps its charge for a while, and no longer") {
  plugin.pools["a"].target = 3;
  scale_ups.clear();
  ReadGroups();
  Apply();
  plugin.groups.erase(plugin.groups.begin());
  for (const size_t groups : {3, 3, 2}) {
    clock.now += absl::Minutes(10);
    ReadGroups();
    REQUIRE(state.groups.size() == groups);
    CHECK(state.groups[0].doubtful == (groups == 3 ? 3 : 0));
    Apply();
  }
}

TEST_CASE_METHOD(Planned, "nothing is sent for a plan that is stale or unsound") {
  SECTION("a group outside the plan has grown") {
    scale_ups.pop_back();
    plugin.pools["c"].target = 1;
  }
  SECTION("the plugin is down") { plugin.server.reset(); }
  SECTION("a group is unknown") { scale_ups.push_back({"d", 1}); }
  SECTION("a group is named twice") { scale_ups.push_back({"a", 1}); }
  SECTION("a delta is not positive") { scale_ups[2].delta = 0; }
  SECTION("a group would pass its maximum") { state.groups[0].doubtful = 10; }
  SECTION("the ledger cannot be written") { ledger.failure = absl::UnavailableError("disk full"); }
  SECTION("a group has no template") { state.groups[2].node_template.reset(); }
  SECTION("a group came from a file") { state.groups[2].target_size.reset(); }
  CHECK(Apply() == Words(scale_ups.size(), "not tried"));
  CHECK_FALSE(report.status.ok());
  CHECK(plugin.increases.empty());
}

}  // namespace
}  // namespace plimsoll::testing
