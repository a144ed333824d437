#include "kube/client/watch.h"

#include <map>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "kube/client/collections.h"
#include "tests/client/eventually.h"
#include "tests/client/folder.h"

namespace plimsoll::kube {
namespace {

constexpr char kDiscovery[] = "/apis/autoscaling.x-k8s.io/v1beta1";
constexpr char kQuotas[] = "/apis/autoscaling.x-k8s.io/v1beta1/capacityquotas";
constexpr char kServesQuotas[] = R"({"resources": [{"name": "capacityquotas"}]})";
constexpr char kNoItems[] = R"({"metadata": {"resourceVersion": "1"}, "items": []})";

// Answers by path. A watch waits to be accepted until `accepts`, and then stays open.
struct FakeServer final : Client {
  absl::StatusOr<std::string> Send(const Call& call) override {
    const auto found = answers.find(call.path.substr(0, call.path.find('?')));
    if (found == answers.end()) return absl::NotFoundError("HTTP 404");
    return found->second;
  }

  absl::Status Stream(const std::string& /*path*/, absl::Duration /*timeout*/,
                      const std::atomic<bool>& stop, absl::FunctionRef<void()> on_open,
                      absl::FunctionRef<bool(std::string_view)> /*on_line*/) override {
    ++watches;
    if (Eventually([&] { return accepts || stop; })) on_open();
    Eventually([&] { return !accepts || stop; });
    return absl::OkStatus();
  }

  void Cancel(Lane /*lane*/) override {}

  std::map<std::string, absl::StatusOr<std::string>> answers;
  std::atomic<bool> accepts = false;
  std::atomic<int> watches = 0;
};

struct Ignorer final : Watcher {
  void BeginList() override {}
  void EndList() override { ++lists; }
  void See(Change /*change*/, Field /*object*/, const Document& /*document*/) override {}

  int lists = 0;
};

TEST_CASE("what is known goes stale while the server keeps a watch waiting") {
  FakeServer server;
  server.answers["/nodes"] = kNoItems;
  Ignorer watcher;
  const Watch watch(server, {.path = "/nodes", .kind = "Node"}, watcher);
  for (const int round : {1, 2}) {
    REQUIRE(Eventually([&] { return server.watches == round; }));
    REQUIRE(Eventually([&] { return !watch.health().ok(); }));
    server.accepts = true;
    REQUIRE(Eventually([&] { return watch.health().ok(); }));
    server.accepts = false;
  }
}

// Has the pods a and b. Its pages are of version 1, which it forgets; all else is of version 2.
struct SlowServer final : Client {
  absl::StatusOr<std::string> Send(const Call& call) override {
    if (absl::StrContains(call.path, "limit=0"))
      return R"({"metadata": {"resourceVersion": "2"}, "items": [{"name": "a"}, {"name": "b"}]})";
    if (!absl::StrContains(call.path, "continue="))
      return R"({"metadata": {"resourceVersion": "1", "continue": "b"}, "items": [{"name": "a"}]})";
    if (token_expires) return absl::OutOfRangeError("HTTP 410");
    return R"({"metadata": {"resourceVersion": "1"}, "items": [{"name": "b"}]})";
  }

  absl::Status Stream(const std::string& path, absl::Duration /*timeout*/,
                      const std::atomic<bool>& stop, absl::FunctionRef<void()> on_open,
                      absl::FunctionRef<bool(std::string_view)> on_line) override {
    const bool is_list = absl::StrContains(path, "sendInitialEvents=true");
    if (is_list && initial_events.empty()) return absl::InvalidArgumentError("HTTP 422");
    on_open();
    if (is_list) {
      for (const std::string& event : initial_events) {
        if (!on_line(event)) break;
      }
    } else if (absl::StrContains(path, "resourceVersion=2")) {
      follows = true;
      Eventually([&] { return stop.load(); });
    } else {
      on_line(R"({"type": "ERROR", "object": {"code": 410, "message": "too old"}})");
    }
    return absl::OkStatus();
  }

  void Cancel(Lane /*lane*/) override {}

  bool token_expires = false;
  std::vector<std::string> initial_events;
  std::atomic<bool> follows = false;
};

struct NameLister final : Watcher {
  void BeginList() override { listing.clear(); }
  void EndList() override { names = listing; }
  void See(Change change, Field object, const Document& /*document*/) override {
    if (change == Change::kListed) listing += object["name"].Text();
  }

  std::string listing, names;
};

TEST_CASE("a list whose pages outlast their version is taken at once") {
  const std::string added = R"({"type": "ADDED", "object": {"name": "streamed"}})";
  const std::string end = R"({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "2",
                              "annotations": {"k8s.io/initial-events-end": "true"}}}})";
  SlowServer server;
  server.token_expires = GENERATE(false, true);
  std::string want = "ab";
  SECTION("in one answer") {}
  SECTION("in one answer, if a stream is cut short") { server.initial_events = {added}; }
  SECTION("as a stream, where the server can") {
    server.initial_events = {added, end};
    want = "streamed";
  }
  NameLister watcher;
  {
    const Watch watch(server, {.path = "/pods", .kind = "Pod"}, watcher);
    REQUIRE(Eventually([&] { return server.follows.load(); }));
  }
  CHECK(watcher.names == want);
}

TEST_CASE("quotas that drop out of discovery are not at once taken to be gone") {
  FakeServer server;
  Ignorer watcher;
  const std::vector<Collection> all = CollectionsOf({.quotas = true});
  const Collection& quotas =
      *absl::c_find_if(all, [](const Collection& each) { return each.kind == "CapacityQuota"; });
  CHECK(List(server, quotas, watcher).ok());

  server.answers = {{kDiscovery, kServesQuotas}, {kQuotas, kNoItems}};
  CHECK(List(server, quotas, watcher).ok());

  server.answers.erase(kDiscovery);
  CHECK(absl::IsUnavailable(List(server, quotas, watcher)));
  CHECK(watcher.lists == 2);
}

TEST_CASE("only an absent CRD or an empty list confirms that there are no quotas") {
  FakeServer server;
  CHECK(ConfirmNoQuotas(server).ok());

  server.answers = {{kDiscovery, kServesQuotas}, {kQuotas, kNoItems}};
  CHECK(ConfirmNoQuotas(server).ok());

  server.answers[kQuotas] = R"({"items": [{"metadata": {"name": "new"}}]})";
  CHECK(absl::IsUnavailable(ConfirmNoQuotas(server)));

  server.answers[kQuotas] = absl::PermissionDeniedError("HTTP 403");
  CHECK(absl::StrContains(ConfirmNoQuotas(server).message(), "--capacity-quotas-enabled=false"));
}

}  // namespace
}  // namespace plimsoll::kube
