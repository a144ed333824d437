#include "kube/client/watch.h"

#include <map>
#include <string>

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

TEST_CASE("quotas that drop out of discovery are not at once taken to be gone") {
  FakeServer server;
  Ignorer watcher;
  const Collection quotas = CollectionsOf({.quotas = true}).back();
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
