#include "autoscaler/reporting/reporter.h"

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/reporter/fake_client.h"
#include "tests/reporter/http_get.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using absl::StrContains;
using Json = nlohmann::json;

constexpr char kStatusMap[] = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status";

struct Rig {
  Rig() {
    spdlog::set_default_logger(std::make_shared<spdlog::logger>(
        "", std::make_shared<spdlog::sinks::ostream_sink_mt>(log)));
    spdlog::set_pattern("%l %v");
  }
  ~Rig() {
    reporter.reset();
    spdlog::set_default_logger(previous);
  }

  void Start() {
    reporter = Reporter::Create(api, options).value();
    const std::string serving = "info serving metrics on 127.0.0.1:";
    REQUIRE(log.str().starts_with(serving));
    port = std::stoi(log.str().substr(serving.size()));
    log.str("");
  }
  void Lead() {
    Start();
    reporter->StartLeading();
  }
  void Turn(const LoopStatus& status) const {
    reporter->NoteCycle(absl::OkStatus(), absl::Milliseconds(20), &status);
  }

  std::string Get(const char* path) const {
    return HttpGet(absl::StrCat("127.0.0.1:", port, path));
  }

  bool SeesObjects(size_t count) {
    return api.Eventually([&] { return api.objects.size() == count; });
  }

  std::shared_ptr<spdlog::logger> previous = spdlog::default_logger();
  std::ostringstream log;
  FakeClient api;
  ReporterOptions options{.address = "127.0.0.1:0"};
  std::unique_ptr<Reporter> reporter;
  int port = 0;
};

Event PodEvent(const std::string& name, const char* reason = "TriggeredScaleUp") {
  return {"Pod", "shop", name, "pod-uid", reason, "why"};
}

TEST_CASE_METHOD(Rig, "events go on their pod, their node or the status ConfigMap") {
  Lead();
  reporter->Record(PodEvent(std::string(235, 'p') + "." + std::string(17, 'q')));
  reporter->Record({.kind = "Node", .name = "n1", .reason = "ScaleDownFailed", .warning = true});
  reporter->Record({.reason = "ScaledUpGroup", .message = "not UTF-8: \xff"});
  REQUIRE(SeesObjects(4));
  reporter->StopLeading();

  REQUIRE(api.objects.size() == 3);
  auto object = api.objects.begin();
  Json node = object->second, decision = (++object)->second, pod = (++object)->second;
  CHECK(node["metadata"]["namespace"] == "default");
  CHECK(node["type"] == "Warning");
  CHECK(decision["involvedObject"] == Json{{"apiVersion", "v1"},
                                           {"kind", "ConfigMap"},
                                           {"namespace", "kube-system"},
                                           {"name", "cluster-autoscaler-status"},
                                           {"uid", "new-uid"}});
  CHECK(pod["involvedObject"]["uid"] == "pod-uid");
  CHECK(pod["source"]["component"] == "cluster-autoscaler");
  const std::string name = pod["metadata"]["name"];
  CHECK(name.size() <= 253);
  CHECK_FALSE(StrContains(name, ".."));
}

TEST_CASE_METHOD(Rig, "a repeat is patched, and posted anew if the event has expired") {
  options.record_duplicated_events = true;
  options.write_status_config_map = false;
  Lead();
  for (const int count : {1, 2, 3}) {
    if (count == 3) api.Change([&] { api.objects.clear(); });
    reporter->Record(PodEvent("web"));
    REQUIRE(api.Eventually(
        [&] { return api.objects.size() == 1 && api.objects.begin()->second["count"] == count; }));
  }
  reporter->StopLeading();
  std::string methods;
  for (const kube::Call& call : api.calls) {
    CHECK(call.lane == kube::Lane::kEvents);
    methods += call.method + " ";
  }
  CHECK(methods == "POST PATCH PATCH POST ");
}

TEST_CASE_METHOD(Rig, "an event is tried again after silence, but not after a refusal") {
  options.write_status_config_map = false;
  api.failures = {absl::PermissionDeniedError("forbidden"), absl::UnavailableError("down")};
  Lead();
  reporter->Record({.reason = "ScaledUpGroup"});
  reporter->Record(PodEvent("refused"));
  reporter->Record(PodEvent("delayed"));
  REQUIRE(SeesObjects(1));
  reporter->StopLeading();
  CHECK(api.calls.size() == 3);
  CHECK(api.objects.begin()->second["involvedObject"]["name"] == "delayed");
  CHECK(StrContains(log.str(), "writing events failed: forbidden"));
}

TEST_CASE_METHOD(Rig, "the ConfigMap shows the latest status, and keeps what others put in it") {
  api.objects[kStatusMap] = {{"metadata", {{"labels", {{"team", "infra"}}}}}};
  api.hangs = true;
  Lead();
  for (int ready = 1; ready <= 50; ++ready) Turn({.counts = {.ready = ready}});
  api.Change([&] { api.hangs = false; });
  REQUIRE(api.Eventually([&] { return StrContains(api.objects[kStatusMap].dump(), "ready: 50"); }));
  reporter.reset();  // As after a lost Lease, when the ConfigMap is the next leader's.

  CHECK(api.calls.size() <= 4);
  Json meta = api.objects.at(kStatusMap)["metadata"];
  CHECK(meta["labels"]["team"] == "infra");
  CHECK(meta["annotations"].contains("cluster-autoscaler.kubernetes.io/last-updated"));
}

TEST_CASE_METHOD(Rig, "an API server that hangs holds up neither the loop nor the exit") {
  options.write_status_config_map = false;
  api.hangs = true;
  Lead();
  for (int pod = 0; pod < 3000; ++pod) reporter->Record(PodEvent(std::to_string(pod)));
  CHECK(Get("/health-check") == "200 OK");
  reporter->StopLeading();
  CHECK(api.objects.empty());
}

TEST_CASE_METHOD(Rig, "standbys and dry runs write nothing") {
  options.dry_run = GENERATE(false, true);
  options.dry_run ? Lead() : Start();
  reporter->Record(PodEvent("web"));
  reporter->NoteMissingRules({{options.dry_run ? "leases" : "pods", "cannot get"}});
  Turn({});
  reporter->StopLeading();
  CHECK(api.calls.empty());
}

TEST_CASE_METHOD(Rig, "a missing rule is one event, and is in the ConfigMap while it lasts") {
  options.record_duplicated_events = true;
  const MissingRule pods{"pods", "cannot list pods"}, lease{"leases", "cannot get leases"};
  const auto shows = [&](bool of_pods, bool of_lease) {
    return api.Eventually([&] {
      const std::string map =
          api.objects.contains(kStatusMap) ? api.objects[kStatusMap].dump() : "";
      return !map.empty() && StrContains(map, pods.text) == of_pods &&
             StrContains(map, lease.text) == of_lease;
    });
  };
  Start();
  reporter->NoteMissingRules({pods});
  CHECK(log.str() == "warning MissingRBACRule: cannot list pods\n");

  // A standby writes only once it is kept from the Lease.
  reporter->NoteMissingRules({pods, lease});
  REQUIRE(shows(true, true));
  reporter->NoteMissingRules({pods});
  reporter->StartLeading();
  REQUIRE(shows(true, false));
  reporter->NoteMissingRules({});
  REQUIRE(shows(false, false));
  REQUIRE(SeesObjects(3));
  reporter->StopLeading();

  REQUIRE(api.objects.size() == 2);
  for (auto& [path, event] : api.objects) {
    CHECK(event["type"] == "Warning");
    CHECK(event["count"] == 1);
  }
}

TEST_CASE_METHOD(Rig, "decisions and changes of error are logged, each on one line") {
  Start();
  reporter->Record({.reason = "RollBlocked", .message = "can't {} \x1b[2J\n", .warning = true});
  reporter->Record(PodEvent("web"));
  for (int turn = 0; turn < 3; ++turn)
    reporter->NoteCycle(absl::UnavailableError("no plugin"), absl::Seconds(1), nullptr);
  Turn({});
  Turn({});
  CHECK(log.str() ==
        "warning RollBlocked: can't {} \\x1b[2J\\n\n"
        "warning the loop failed: no plugin\n"
        "info the loop works again\n");
}

TEST_CASE_METHOD(Rig, "metrics follow the loop, and forget groups and quotas that are gone") {
  std::vector<QuotaStatusController::Usage> usages = {
      {.quota = "team\"a",
       .used = {{"cpu", kube::Quantity::FromMilli(1500)}},
       .upcoming = {{"cpu", kube::Quantity::FromValue(4)}},
       .hard = {{"cpu", kube::Quantity::FromValue(8)}}}};
  std::mutex mutex;
  options.quota_usages = [&] {
    const std::lock_guard lock(mutex);
    return std::exchange(usages, {});
  };
  options.per_group_metrics = true;
  options.totals.max_nodes = 7;
  Start();
  reporter->Record({.reason = "ScaledUpGroup", .group = "gpus", .nodes = 3});
  for (const char* reason : {"ScaledUpGroup", "FailedToScaleUpGroup"})
    reporter->Record({.reason = reason, .group = "gpus", .nodes = 4});
  reporter->Record({.reason = "ScaleDownEmpty", .group = "small", .nodes = 2});
  reporter->Record({.reason = "ScaleUpTimedOut", .group = "small", .nodes = 5});
  reporter->Record(PodEvent("web", "ScaleDown"));
  for (const char* pod : {"db-0", "db-1"}) reporter->Record(PodEvent(pod, "ScaleDownFailed"));
  reporter->Record({.kind = "Node", .name = "n2", .reason = "ScaleDownFailed"});
  reporter->Record({.kind = "Node", .name = "n1", .reason = "ScaleDown"});
  LoopStatus status{.gpu_label = "gpu", .counts = {.ready = 4}};
  status.groups.push_back({.spec = {.name = "gpus", .max_size = 9}});
  status.groups[0].spec.node_template.emplace().meta.labels["gpu"] = "t4";
  status.limited_groups = {{"cpu", 2}, {"nodes", 1}};
  status.unremovable_nodes = {{"LocalStorage", 3}};
  Turn(status);
  reporter->NoteCycle(absl::UnavailableError("down"), absl::Seconds(1), nullptr);

  const std::string page = Get("/metrics");
  CAPTURE(page);
  const std::string plain = R"({dra_drivers="",gpu_name="",gpu_resource_name="",reason=)";
  for (
      const std::string& line : std::vector<std::string>{
          R"(scaled_up_nodes_total{dra_drivers="",gpu_name="t4",gpu_resource_name="nvidia.com/gpu"} 3)",
          "scaled_down_nodes_total" + plain + R"("empty"} 2)",
          "scaled_down_nodes_total" + plain + R"("underutilized"} 0)",
          "failed_scale_ups_total" + plain + R"("timeout"} 1)",
          R"(evicted_pods_total{eviction_result="succeeded"} 1)",
          R"(evicted_pods_total{eviction_result="failed"} 2)",
          R"(skipped_scale_events_count{direction="up",reason="CpuResourceLimit"} 2)",
          R"(skipped_scale_events_count{direction="up",reason="MemoryResourceLimit"} 0)",
          R"(unremovable_nodes_count{reason="15",code="LocalStorage"} 3)",
          R"(errors_total{type="transientError"} 1)", R"(nodes_count{state="ready"} 4)",
          R"(function_duration_seconds_count{function="main"} 2)",
          R"(node_group_max_count{node_group="gpus"} 9)", "max_nodes_count 7"}) {
    CAPTURE(line);
    CHECK(StrContains(page, "\ncluster_autoscaler_" + line + "\n"));
  }
  CHECK(StrContains(page, R"(plimsoll_quota_used{quota="team\"a",resource="cpu"} 1.5)"));
  CHECK(StrContains(page, R"(plimsoll_quota_upcoming{quota="team\"a",resource="cpu"} 4)"));
  CHECK(StrContains(page, R"(plimsoll_quota_limit{quota="team\"a",resource="cpu",type="hard"} 8)"));

  Turn({});
  const std::string later = Get("/metrics");
  CHECK_FALSE(StrContains(later, "node_group=\""));
  CHECK_FALSE(StrContains(later, "quota=\""));
}

TEST_CASE_METHOD(Rig, "a leader that has lost the Lease stops telling how the cluster stands") {
  Lead();
  Turn({.counts = {.ready = 4}});
  REQUIRE(StrContains(Get("/metrics"), "nodes_count{"));
  reporter->StandBy();
  const std::string page = Get("/metrics");
  CHECK_FALSE(StrContains(page, "nodes_count{"));
  CHECK_FALSE(StrContains(page, "last_activity{"));
}

TEST_CASE_METHOD(Rig, "the health check fails only for a leader that gets nowhere") {
  options.max_startup_time = options.max_inactivity = options.max_failing_time = -absl::Seconds(1);
  Start();
  CHECK(Get("/health-check") == "200 OK");
  reporter->StartLeading();
  CHECK(Get("/health-check").starts_with("500 Error: the loop has not succeeded"));
  const LoopStatus unready{.healthy = false};
  reporter->NoteCycle(absl::FailedPreconditionError("unready"), absl::Seconds(1), &unready);
  // That counts as its first success, so it is now judged by when it last ran.
  CHECK(Get("/health-check").starts_with("500 Error: the loop has not run"));
  reporter->StandBy();
  CHECK(Get("/health-check") == "200 OK");
  CHECK(Get("/other").starts_with("404"));
}

TEST_CASE_METHOD(Rig, "an address that is malformed or taken is an error") {
  for (const char* address : {"", "127.0.0.1", "127.0.0.1:70000", "127.0.0.1:0,127.0.0.1:0"}) {
    CAPTURE(address);
    CHECK(absl::IsInvalidArgument(Reporter::Create(api, {.address = address}).status()));
  }
  Start();
  const absl::Status taken =
      Reporter::Create(api, {.address = absl::StrCat("127.0.0.1:", port)}).status();
  CAPTURE(taken.ToString());
  CHECK(StrContains(taken.message(), "in use"));
}

}  // namespace
}  // namespace plimsoll::autoscaler
