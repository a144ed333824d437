#include <simdjson.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "kube/client/quota_crd.h"
#include "kube/client/quota_informer.h"
#include "kube/manifest/kinds.h"
#include "tests/support/catch.h"

namespace plimsoll::kube {
namespace {

using Catch::Contains;
using Change = Watcher::Change;

// Quotas have one letter for a name. Their UID is the CRD's number.
struct Watched {
  Watched() { List("ab"); }

  void See(Change change, const std::string& names) {
    for (const char name : names) {
      const std::string json = absl::StrCat(R"({"spec": {"limits": {}}, "metadata": {"name": ")",
                                            std::string(1, name), R"(", "uid": ")", crd, R"("}})");
      simdjson::dom::parser parser;
      Document document;
      informer.See(change, document.Open(parser.parse(json), {}), document);
    }
  }
  void List(const std::string& names) {
    informer.BeginList();
    See(Change::kListed, names);
    informer.EndList();
    informer.Deliver();
  }
  std::string EnforcedAfter(int seconds) {
    for (int i = 0; i < seconds; ++i) {
      informer.Deliver();
      informer.Review(healthy, uptime += absl::Seconds(1));
    }
    std::string names;
    for (const CapacityQuota& quota : quotas) names += quota.meta.name;
    std::sort(names.begin(), names.end());
    return names;
  }

  int crd = 1;
  absl::StatusOr<bool> can_create = true;
  bool healthy = true;
  absl::Duration uptime;
  std::vector<std::string> log;
  std::vector<CapacityQuota> quotas;
  Store<CapacityQuota> store{quotas};
  QuotaInformer informer{
      store,
      [](Field field, const Document& /*document*/) { return DecodeQuota(field); },
      {},
      {[this] { return can_create; }, [this](const auto& line) { log.push_back(line); }}};
};

TEST_CASE_METHOD(Watched, "a quota that a user deletes is lifted within seconds, even the last") {
  See(Change::kDeleted, "a");
  CHECK(EnforcedAfter(4) == "b");
  See(Change::kDeleted, "b");
  CHECK(EnforcedAfter(4).empty());
  CHECK(log.empty());
}

TEST_CASE_METHOD(Watched, "a deletion that the watch missed is a user's if an older quota stays") {
  List("b");
  CHECK(EnforcedAfter(4) == "b");
}

TEST_CASE_METHOD(Watched, "quotas bind for ten minutes after their CRD begins to go") {
  can_create = false;
  See(Change::kDeleted, "a");
  CHECK(EnforcedAfter(30) == "ab");
  See(Change::kDeleted, "b");
  List("");
  CHECK(EnforcedAfter(569) == "ab");
  CHECK_FALSE(informer.AnyServed());
  CHECK(EnforcedAfter(2) == "b");
  CHECK(EnforcedAfter(30).empty());
  REQUIRE(log.size() == 4);
  CHECK_THAT(log[0], Contains("CapacityQuota/a vanished"));
  CHECK_THAT(log[2], Contains("CapacityQuota/a did not come back"));
}

TEST_CASE_METHOD(Watched, "quotas bind through a CRD that is replaced before discovery shows it") {
  See(Change::kDeleted, "ab");
  CHECK(EnforcedAfter(2) == "ab");
  healthy = false;
  CHECK(EnforcedAfter(10) == "ab");
  healthy = true;
  ++crd;
  List(GENERATE("", "a"));
  CHECK(EnforcedAfter(60) == "ab");

  See(Change::kPut, "ac");
  CHECK(EnforcedAfter(60) == "abc");
  See(Change::kDeleted, "a");
  CHECK(EnforcedAfter(4) == "bc");
  See(Change::kPut, "b");
  CHECK(EnforcedAfter(1000) == "bc");
}

TEST_CASE_METHOD(Watched, "a quota that is made again while the watch is down vouches for none") {
  ++crd;
  List("a");
  CHECK(EnforcedAfter(60) == "ab");
}

TEST_CASE_METHOD(Watched, "creating and deleting a vanished quota lifts it") {
  List("");
  See(Change::kPut, "a");
  See(Change::kDeleted, "a");
  CHECK(EnforcedAfter(4) == "b");
}

TEST_CASE_METHOD(Watched, "no quota is lifted while discovery fails") {
  can_create = absl::UnavailableError("down");
  See(Change::kDeleted, "ab");
  CHECK(EnforcedAfter(60) == "ab");
  can_create = true;
  CHECK(EnforcedAfter(4).empty());
}

struct OneAnswer final : Client {
  absl::StatusOr<std::string> Send(const Call& /*call*/) override { return answer; }
  absl::Status Stream(const std::string& /*path*/, absl::Duration /*timeout*/,
                      const std::atomic<bool>& /*stop*/, absl::FunctionRef<void()> /*on_open*/,
                      absl::FunctionRef<bool(std::string_view)> /*on_line*/) override {
    return absl::NotFoundError("nothing is watched here");
  }
  void Cancel(Lane /*lane*/) override {}

  absl::StatusOr<std::string> answer;
};

TEST_CASE("discovery shows a CRD that is terminating") {
  OneAnswer server;
  server.answer = R"({"resources": [{"name": "capacityquotas", "verbs": ["list", "create"]}]})";
  CHECK(DiscoverQuotas(server, absl::Seconds(1)).value().can_create);
  server.answer = R"({"resources": [{"name": "capacityquotas", "verbs": ["list", "delete"]}]})";
  CHECK_FALSE(DiscoverQuotas(server, absl::Seconds(1)).value().can_create);
}

std::string OpenApiWith(const std::string& field) {
  return R"({"components": {"schemas": {"io.x-k8s.autoscaling.v1beta1.CapacityQuota":
            {"properties": {"status": {"properties": {")" +
         field + R"(": {}}}}}}}})";
}

struct Applied {
  CapacityQuota Decode(int generation, const std::string& limits) {
    const std::string json = absl::StrCat(
        R"({"spec": {"limits": {"resources": {}}}, "metadata": {"name": "q", "generation": )",
        generation, R"(, "annotations": {"kubectl.kubernetes.io/last-applied-configuration": ")",
        absl::StrReplaceAll("{'spec': {'limits': " + limits + "}}", {{"'", "\\\""}}), R"("}}})");
    simdjson::dom::parser parser;
    Document document;
    return decoder(document.Open(parser.parse(json), {}));
  }

  OneAnswer server;
  std::vector<std::string> log;
  LiveQuotaDecoder decoder{server, [this](const std::string& line) { log.push_back(line); }};
};

TEST_CASE_METHOD(Applied, "a limit that was pruned is enforced, and one that was removed is not") {
  const auto [crd, generation, enforced] = GENERATE(table<std::string, int, bool>({
      {OpenApiWith("used"), 2, true},
      {"garbled", 2, true},
      {OpenApiWith("upcoming"), 1, true},
      {OpenApiWith("upcoming"), 2, false},
  }));
  server.answer = crd;
  for (int event = 0; event < 2; ++event) {
    const CapacityQuota quota = Decode(generation, "{'hard': {'resources': {'nodes': 4}}}");
    CHECK(quota.hard.contains("nodes") == enforced);
    CHECK(quota.problem.empty());
  }
  CHECK(log.size() == 1);
}

TEST_CASE_METHOD(Applied,
                 "a price limit is enforced under a CRD that stores only other hard limits") {
  const bool stores_prices = GENERATE(false, true);
  server.answer = absl::StrReplaceAll(
      OpenApiWith("upcoming"),
      {{R"("upcoming")", stores_prices
                             ? R"("used": {"properties": {"pricePerHour": {}}}, "upcoming")"
                             : R"("upcoming")"}});
  CHECK(Decode(2, "{'hard': {'pricePerHour': '9.5'}}").hard.contains(kPricePerHour) ==
        !stores_prices);
}

TEST_CASE_METHOD(Applied, "a pruned field that is not enforced makes the quota invalid") {
  CHECK_THAT(Decode(2, "{'hard': {'pricePerDay': '9'}}").problem, Contains("hard.pricePerDay"));
  REQUIRE(log.size() == 1);
  CHECK_THAT(log[0], Contains("CapacityQuota/q") && Contains("pricePerDay"));
}

}  // namespace
}  // namespace plimsoll::kube
