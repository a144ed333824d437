#include "kube/client/cluster_cache.h"

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "tests/client/eventually.h"
#include "tests/support/catch.h"

namespace plimsoll::kube {
namespace {

// Lists every collection, and watches all but one. Only that one has an object.
class ServerThatForbidsAWatch final : public Client {
 public:
  explicit ServerThatForbidsAWatch(const std::string& resource) : query_("/" + resource + "?") {}

  absl::StatusOr<std::string> Send(const Call& call) override {
    if (!absl::StrContains(call.path, query_)) return R"({"items": []})";
    return R"({"items": [{"metadata": {"name": "one"}, "spec": {"template": {}}}]})";
  }

  absl::Status Stream(const std::string& path, absl::Duration /*timeout*/,
                      const std::atomic<bool>& stop, absl::FunctionRef<void()> on_open,
                      absl::FunctionRef<bool(std::string_view)> /*on_line*/) override {
    if (absl::StrContains(path, query_)) {
      ++refusals;
      return absl::PermissionDeniedError("HTTP 403");
    }
    on_open();
    while (!stop) absl::SleepFor(absl::Milliseconds(10));
    return absl::OkStatus();
  }

  void Cancel(Lane /*lane*/) override {}

  std::atomic<int> refusals = 0;

 private:
  const std::string query_;
};

TEST_CASE("an optional collection that may be listed but not watched stops nothing, and says so") {
  ServerThatForbidsAWatch server("jobs");
  Objects objects;
  std::vector<std::string> warnings;
  ClusterCache cache(
      server, {.quotas = false}, objects,
      {.malformed = [](const absl::Status& /*fault*/) {},
       .unwatched = [&](const absl::Status& why) { warnings.emplace_back(why.message()); }});

  REQUIRE(Eventually([&] { return cache.Sync().ok() && !warnings.empty(); }));
  const int refusals = server.refusals;
  REQUIRE(Eventually([&] { return cache.Sync().ok() && server.refusals > refusals + 1; }));
  CHECK(objects.workloads.size() == 1);
  REQUIRE(warnings.size() == 1);
  CHECK(absl::StrContains(warnings[0], "watch on jobs"));
}

TEST_CASE("any other collection that may not be watched makes the mirror stale") {
  ServerThatForbidsAWatch server("daemonsets");
  Objects objects;
  ClusterCache cache(server, {.quotas = false}, objects,
                     {.malformed = [](const absl::Status& /*fault*/) {}});
  CHECK(Eventually([&] { return absl::IsPermissionDenied(cache.Sync()); }));
}

}  // namespace
}  // namespace plimsoll::kube
