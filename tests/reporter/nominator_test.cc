#include "autoscaler/live/nominator.h"

#include <atomic>
#include <string>

#include "tests/client/eventually.h"
#include "tests/reporter/fake_client.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using Json = FakeClient::Json;

constexpr char kList[] =
    "/api/v1/namespaces/shop/pods?fieldSelector=metadata.name%3Dweb&resourceVersion=0";
constexpr char kStatus[] = "/api/v1/namespaces/shop/pods/web/status";

struct Rig {
  Rig() { Store(""); }

  // What the next read shows. Any earlier write is forgotten.
  void Store(const std::string& nominated, const std::string& uid = "1") {
    const Json stored = {{"metadata", {{"uid", uid}}},
                         {"spec", Json::object()},
                         {"status", {{"nominatedNodeName", nominated}}}};
    client.Change([&] {
      client.objects[kList] = {{"items", Json::array({stored})}};
      client.objects[kStatus] = Json::object();
      client.calls.clear();
    });
    pod.nominated_node_name = nominated;
  }

  bool Writes(const std::string& node) {
    return client.Eventually([&] {
      return client.objects[kStatus].value("/status/nominatedNodeName"_json_pointer, "-") == node;
    });
  }

  FakeClient client;
  kube::Pod pod = {.meta = {.name = "web", .namespace_name = "shop", .uid = "1"}};
  std::atomic<int> events = 0;
  Nominator nominator{client, [] { return true; }, [this](const Event& /*event*/) { ++events; }};
};

TEST_CASE("a nomination is written, renewed when it is cleared, moved, and withdrawn") {
  Rig rig;
  rig.nominator.Set({{&rig.pod, "n1"}});
  REQUIRE(rig.Writes("n1"));
  rig.Store("");
  rig.nominator.See(rig.pod);
  REQUIRE(rig.Writes("n1"));
  rig.Store("n1");
  rig.nominator.Set({{&rig.pod, "n2"}});
  REQUIRE(rig.Writes("n2"));
  rig.Store("n2");
  rig.nominator.Set({});
  REQUIRE(rig.Writes(""));
  rig.nominator.Stop();
  for (const kube::Call& call : rig.client.calls) CHECK(call.lane == kube::Lane::kSteering);
  CHECK(rig.events == 0);
}

TEST_CASE("another's nomination is left alone, and so is a new pod of the same name") {
  Rig rig;
  GENERATE(true, false) ? rig.Store("preempted") : rig.Store("", "2");
  const auto is_free = [](const std::string& node) { return node.empty(); };
  CHECK(WriteNomination(rig.client, kube::Lane::kSteering, rig.pod.meta, "n1", is_free).ok());
  CHECK(rig.client.calls.size() == 1);
}

TEST_CASE("a withdrawal that fails is tried again with the next list") {
  Rig rig;
  rig.nominator.Set({{&rig.pod, "n1"}});
  REQUIRE(rig.Writes("n1"));
  rig.Store("n1");
  rig.client.Change([&] { rig.client.failures = {absl::InternalError("HTTP 500")}; });
  rig.nominator.Set({});
  REQUIRE(kube::Eventually([&] { return rig.events == 1; }));
  rig.nominator.Set({});
  CHECK(rig.Writes(""));
}

TEST_CASE("a refusal is told once, and ends the writes") {
  Rig rig;
  rig.client.failures.assign(3, absl::PermissionDeniedError("HTTP 403"));
  rig.nominator.Set({{&rig.pod, "n1"}});
  REQUIRE(kube::Eventually([&] { return rig.events == 1; }));
  rig.nominator.Set({{&rig.pod, "n2"}});
  rig.nominator.See(rig.pod);
  absl::SleepFor(absl::Milliseconds(50));
  rig.nominator.Stop();
  CHECK(rig.client.calls.size() == 1);
  CHECK(rig.events == 1);
}

TEST_CASE("a server that hangs holds up neither the loop nor its end") {
  Rig rig;
  rig.client.hangs = true;
  rig.nominator.Set({{&rig.pod, "n1"}});
  REQUIRE(rig.client.Eventually([&] { return !rig.client.calls.empty(); }));
  rig.nominator.Set({{&rig.pod, "n2"}});
  rig.nominator.Stop();
  CHECK(rig.events == 0);
}

}  // namespace
}  // namespace plimsoll::autoscaler
