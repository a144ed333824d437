#include "autoscaler/quotastatus/quota_status.h"

#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <set>

#include "autoscaler/quotastatus/quota_queue.h"
#include "autoscaler/quotastatus/quota_usage.h"
#include "tests/quota_status/fake_server.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using Json = nlohmann::json;
using kube::Quantity;
using Line = QuotaQueue::Line;

kube::Node NodeIn(const std::string& pool, const std::string& name = "") {
  return {.meta = {.name = name, .labels = {{"pool", pool}}},
          .capacity = {{"cpu", Quantity::FromValue(4)}}};
}

kube::CapacityQuota QuotaOn(const std::string& pool) {
  return {.meta = {.name = pool, .uid = "1", .generation = 1},
          .selector = {{{.key = "pool", .values = {pool}}}},
          .soft = {{"cpu", Quantity::FromValue(8)}}};
}

LoopStatus Growing(int32_t upcoming) {
  return {.groups = {{.spec = {.name = "g", .upcoming = upcoming, .node_template = NodeIn("a")}}}};
}

Json StatusIn(const kube::Call& call) { return Json::parse(call.body).at("status"); }

Json Cpu(const char* amount) { return {{"resources", {{"cpu", amount}}}}; }

// `quota` as the watch shows it after a patch to its cpu.
kube::CapacityQuota Patched(kube::CapacityQuota quota, const Json& status) {
  quota.status.used = {{"cpu", Quantity::FromValue(std::stoi(
                                   status["used"]["resources"]["cpu"].get<std::string>()))}};
  if (!status.contains("conditions")) return quota;
  quota.status.conditions.clear();
  for (const Json& json : status["conditions"]) {
    absl::Time time;
    REQUIRE(absl::ParseTime(absl::RFC3339_full, json["lastTransitionTime"].get<std::string>(),
                            &time, nullptr));
    quota.status.conditions.push_back({json["type"], json["status"], json["reason"],
                                       json["message"], time, json.value("observedGeneration", 0)});
  }
  return quota;
}

// A leader with one node in pool "a", and a quota on that pool whose first write is on its way.
struct Rig {
  explicit Rig(QuotaStatusOptions options = {.workers = 1}, absl::StatusOr<bool> superset = true,
               const kube::CapacityQuota& quota = QuotaOn("a"))
      : server(std::move(superset)), controller(server, std::move(options)) {
    controller.ReplaceQuotas({quota});
    controller.StartWriting();
    controller.ReplaceNodes({NodeIn("a", "n1")});
  }

  Json Next() { return StatusIn(server.Answer()); }

  // Work is taken in order, so anything else to write would come before these new quotas' status.
  bool Quiet() {
    for (int round = 0; round < 3; ++round) {
      controller.PutQuota(QuotaOn("marker"));
      const bool marker = server.Answer().path.ends_with("/marker/status");
      controller.DeleteQuota("marker");
      if (!marker) return false;
    }
    return true;
  }

  FakeServer server;
  QuotaStatusController controller;
};

TEST_CASE("status follows nodes as they come and go") {
  Rig rig;
  const kube::Call first = rig.server.Answer();
  CHECK(first.method == "PATCH");
  CHECK(first.path == "/apis/autoscaling.x-k8s.io/v1beta1/capacityquotas/a/status");
  CHECK(first.content_type == "application/merge-patch+json");
  CHECK(first.lane == kube::Lane::kStatus);
  CHECK(StatusIn(first)["used"] == Cpu("4"));
  CHECK(StatusIn(first)["conditions"].size() == 3);

  rig.controller.PutNode(NodeIn("a", "n2"));
  CHECK(rig.Next() == Json{{"observedGeneration", 1}, {"summary", "cpu 8/8"}, {"used", Cpu("8")}});
  rig.controller.DeleteNode("n1");
  CHECK(rig.Next()["used"] == Cpu("4"));
  rig.controller.ReplaceNodes({});
  CHECK(rig.Next()["used"] == Cpu("0"));
}

TEST_CASE("a quota that cannot bind says so, and its condition does not follow every change") {
  Rig rig({.workers = 1}, true, QuotaOn("aa"));
  rig.Next();
  const auto turn = [&rig](int seconds, const std::string& pool) {
    rig.controller.SetGroups({.time = absl::FromUnixSeconds(seconds),
                              .groups = {{.spec = {.name = "g", .node_template = NodeIn(pool)}}}});
  };
  turn(0, "aab");
  const Json condition = rig.Next()["conditions"].at(3);
  CHECK(condition["reason"] == "SelectsNothing");
  CHECK_THAT(condition["message"].get<std::string>(), Catch::EndsWith("\"pool=aab\"?"));
  turn(100, "aac");
  CHECK(rig.Quiet());

  turn(200, "aa");
  CHECK(rig.Next()["conditions"].size() == 3);
  turn(230, "aab");
  CHECK(rig.Quiet());
  turn(260, "aab");
  CHECK(rig.Next()["conditions"].size() == 4);
}

TEST_CASE("nothing is written again when our writes come back, however late") {
  Rig rig;
  const kube::CapacityQuota first = Patched(QuotaOn("a"), rig.Next());
  rig.controller.DeleteNode("n1");
  const kube::CapacityQuota second = Patched(first, rig.Next());
  for (const kube::CapacityQuota& seen : {QuotaOn("a"), first, second}) {
    rig.controller.PutQuota(seen);
    CHECK(rig.Quiet());
  }
  rig.controller.ReplaceQuotas({second});
  rig.controller.SetGroups(Growing(0));
  CHECK(rig.Quiet());

  SECTION("but a status that someone spoils is mended") {
    rig.controller.PutQuota(first);
    CHECK(rig.Next()["used"] == Cpu("0"));
  }
  SECTION("and a quota that is made anew gets its own") {
    kube::CapacityQuota anew = QuotaOn("a");
    anew.meta.uid = "2";
    rig.controller.PutQuota(anew);
    CHECK(rig.Next()["conditions"].size() == 3);
  }
}

TEST_CASE("an edit drops old names, and keeps others' conditions and unchanged times") {
  Rig rig;
  kube::CapacityQuota quota = Patched(QuotaOn("a"), rig.Next());
  quota.status.conditions.push_back({"Audited", "True", "ByFinance", ""});
  for (kube::Condition& condition : quota.status.conditions) {
    condition.last_transition = absl::UnixEpoch();
  }
  quota.meta.generation = 2;
  quota.soft = {{"nodes", Quantity()}};
  rig.controller.PutQuota(quota);

  const Json status = rig.Next();
  CHECK(status["used"]["resources"] == Json{{"cpu", nullptr}, {"nodes", "1"}});
  const Json& conditions = status["conditions"];
  REQUIRE(conditions.size() == 4);
  CHECK(conditions[0]["lastTransitionTime"] == "1970-01-01T00:00:00Z");
  CHECK(conditions[0]["observedGeneration"] == 2);
  CHECK(conditions[2]["reason"] == "SoftLimitExceeded");
  CHECK(conditions[2]["lastTransitionTime"] != "1970-01-01T00:00:00Z");
  CHECK(conditions[3]["reason"] == "ByFinance");
}

TEST_CASE("upcoming nodes show until they are no longer awaited") {
  const absl::StatusOr<bool> superset =
      GENERATE(absl::StatusOr<bool>(true), absl::StatusOr<bool>(absl::NotFoundError("no schema")));
  Rig rig({.workers = 1}, superset);
  rig.Next();
  rig.controller.SetGroups(Growing(3));
  CHECK(rig.Next()["upcoming"] == Cpu("12"));
  CHECK(rig.controller.Usages().at(0).upcoming.at("cpu") == Quantity::FromValue(12));
  rig.controller.SetGroups(Growing(0));
  CHECK(rig.Next().at("upcoming").is_null());
}

TEST_CASE("upstream's CRD gets one warning and no upcoming usage, until it is upgraded") {
  const auto log = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(10);
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("test", log));
  kube::CapacityQuota quota = QuotaOn("a");
  quota.api_version = "autoscaling.x-k8s.io/v1alpha1";
  Rig rig({.workers = 1, .sync_period = absl::Milliseconds(5)}, false, quota);
  const kube::Call first = rig.server.Answer();
  CHECK(first.path == "/apis/autoscaling.x-k8s.io/v1alpha1/capacityquotas/a/status");
  CHECK(StatusIn(first)["conditions"][0]["type"] == "Valid");

  rig.controller.SetGroups(Growing(3));
  CHECK(rig.Quiet());
  rig.server.InstallSupersetCrd();
  CHECK(rig.Next()["upcoming"] == Cpu("12"));
  REQUIRE(log->last_formatted().size() == 1);
  CHECK(log->last_formatted()[0].find("cannot store spec.limits.hard") != std::string::npos);
}

TEST_CASE("a member is charged its template's GPUs, under the plugin's GPU label") {
  kube::CapacityQuota quota = QuotaOn("a");
  quota.soft = {{"a10g", Quantity::FromValue(8)}};
  Rig rig({.workers = 1}, true, quota);
  CHECK(rig.Next()["used"]["resources"]["a10g"] == "0");

  kube::Node like = NodeIn("a");
  like.meta.labels["accelerator"] = "a10g";
  for (const int gpus : {2, 4}) {
    like.capacity["nvidia.com/gpu"] = Quantity::FromValue(gpus);
    rig.controller.SetGroups({.gpu_label = "accelerator",
                              .groups = {{.spec = {.members = {"n1"}, .node_template = like}}}});
    CHECK(rig.Next()["used"]["resources"]["a10g"] == std::to_string(gpus));
  }
}

TEST_CASE("a failed write is sent again, whole") {
  Rig rig;
  rig.server.Answer(absl::UnavailableError("down"));
  rig.server.Answer(absl::PermissionDeniedError("forbidden"));
  CHECK(rig.Next()["conditions"].size() == 3);
  CHECK(rig.Quiet());
}

TEST_CASE("changes during a write become one more write") {
  Rig rig({.workers = 4});
  rig.server.Peek();
  rig.controller.PutNode(NodeIn("a", "n2"));
  rig.controller.PutNode(NodeIn("a", "n3"));
  CHECK(rig.Next()["used"] == Cpu("4"));
  CHECK(StatusIn(rig.server.Peek())["used"] == Cpu("12"));
}

TEST_CASE("a standby counts but does not write") {
  Rig rig;
  rig.Next();
  rig.controller.StopWriting();
  rig.controller.DeleteNode("n1");
  CHECK(rig.controller.Usages().at(0).used.at("cpu").IsZero());
  rig.controller.PutNode(NodeIn("a", "n2"));
  rig.controller.StartWriting();
  CHECK(rig.Quiet());
}

TEST_CASE("a node touches only the quotas that select it, before or after") {
  std::set<std::string> touched;
  QuotaUsage usage({}, [&](const std::string& name) { touched.insert(name); });
  for (const char* pool : {"a", "b", "c"}) usage.tracker().SetQuota(QuotaOn(pool));
  const auto drain = [&] { return Json(std::exchange(touched, {})).dump(); };

  usage.PutNode(NodeIn("a", "n1"));
  CHECK(drain() == R"(["a"])");
  usage.PutNode(NodeIn("a", "n1"));
  CHECK(drain() == "[]");
  usage.PutNode(NodeIn("b", "n1"));
  CHECK(drain() == R"(["a","b"])");
  usage.DeleteNode("n1");
  CHECK(drain() == R"(["b"])");
  usage.SetGroups(Growing(1).groups);
  CHECK(drain() == R"(["a"])");
  usage.SetGroups(Growing(1).groups);
  CHECK(drain() == "[]");
}

TEST_CASE("an event overtakes a sweep, and a quota is with one worker at a time") {
  const absl::Time now = absl::UnixEpoch();
  QuotaQueue queue;
  for (const char* name : {"a", "b", "c"}) queue.Add(name, Line::kSweep);
  queue.Add("c", Line::kEvent);
  CHECK(queue.Take(now) == "c");
  queue.Add("c", Line::kEvent);
  CHECK(queue.Take(now) == "a");
  CHECK(queue.Take(now) == "b");
  CHECK_FALSE(queue.Take(now).has_value());
  queue.Finish("c");
  CHECK(queue.Take(now) == "c");
}

TEST_CASE("retries back off to half a minute") {
  absl::Time now = absl::UnixEpoch();
  QuotaQueue queue;
  queue.Add("a", Line::kEvent);
  for (const int millis : {100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 30000, 30000}) {
    REQUIRE(queue.Take(now) == "a");
    queue.Retry("a", now);
    CHECK_FALSE(queue.Take(now).has_value());
    now += absl::Milliseconds(millis);
    CHECK(queue.NextRetry() == now);
  }
}

}  // namespace
}  // namespace plimsoll::autoscaler
