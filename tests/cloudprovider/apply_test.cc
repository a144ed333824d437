#include "autoscaler/groups/apply.h"

#include "absl/synchronization/notification.h"
#include "autoscaler/groups/provider_groups.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using autoscaler::ApplyReport;
using autoscaler::ScaleUp;
using Words = std::vector<std::string>;

// Three empty groups, and a plan to grow them by 1, 3 and 1.
struct Planned {
  Planned() {
    for (const char* id : {"a", "b", "c"}) plugin.AddGroup(id, 0);
    ReadGroups();
  }

  void ReadGroups() {
    state.groups = autoscaler::ReadProviderGroups(*client, {}, {}).value().groups;
  }

  Words Apply() {
    report = autoscaler::ApplyScaleUps(*client, state, options, scale_ups);
    Words outcomes;
    for (const auto& step : report.scale_ups) outcomes.emplace_back(ToString(step.outcome));
    return outcomes;
  }

  TestPlugin plugin;
  std::unique_ptr<cloudprovider::CloudProvider> client = Connect(plugin.server->Address());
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
      {.meta = {.name = "cpus"}, .hard = {{"cpu", kube::Quantity::FromValue(16)}}});
  CHECK(Apply() == Words{"grew", "grew", "not tried"});
  CHECK(Says(report.status, "16 cpu in quota \"cpus\""));
  CHECK(plugin.increases.size() == 2);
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
  SECTION("a group would pass its maximum") { state.groups[2].doubtful = 10; }
  SECTION("a group has no template") { state.groups[2].node_template.reset(); }
  SECTION("a group came from a file") { state.groups[2].target_size.reset(); }
  CHECK(Apply() == Words(scale_ups.size(), "not tried"));
  CHECK_FALSE(report.status.ok());
  CHECK(plugin.increases.empty());
}

}  // namespace
}  // namespace plimsoll::testing
