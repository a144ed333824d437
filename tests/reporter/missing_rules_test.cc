#include "autoscaler/reporting/missing_rules.h"

#include <string>
#include <vector>

#include "autoscaler/reporting/note_refusals.h"
#include "base/clock.h"
#include "base/text.h"
#include "tests/reporter/fake_client.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using Texts = std::vector<std::string>;

const std::string kEvict = R"(User "u" cannot create resource "pods/eviction" in API group "")";
const std::string kInShop = R"( in the namespace "shop")";
const std::string kList =
    R"(User "u" cannot list resource "machines" in API group "cluster.x-k8s.io" at the cluster scope)";

absl::Status Forbidden(const std::string& words) {
  return absl::PermissionDeniedError("HTTP 403: it is forbidden: " + words + ": RBAC: more");
}

Texts TextsOf(MissingRules& rules, absl::Duration uptime = Uptime()) {
  Texts texts;
  for (const MissingRule& rule : rules.Current(uptime)) texts.push_back(rule.ToString());
  return texts;
}

TEST_CASE("a rule is missing from its refusal until the call is allowed, or is long unused") {
  MissingRules rules;
  rules.Note("a", Forbidden(kList), {});
  rules.Note("b", Forbidden(kList), {});
  rules.Note("a", absl::OkStatus(), {});
  rules.Note("b", absl::UnavailableError("down"), {});
  rules.Note("c", absl::PermissionDeniedError("admission webhook denied the request"), {});
  CHECK(TextsOf(rules, absl::Minutes(59)) == Texts{kList});
  CHECK(TextsOf(rules, absl::Minutes(60)).empty());
}

TEST_CASE("a refusal is known by its words, through a plugin too") {
  MissingRules rules;
  const std::string path = R"(User "u" cannot get path "/apis")";
  rules.Note("a", absl::UnknownError(Printable(kList)), {});
  rules.Note("b", Forbidden(path), {});
  rules.Note("c", Forbidden("User \"\n\" cannot get path \"/\""), {});
  CHECK(TextsOf(rules, {}) == Texts{path, kList});
}

TEST_CASE("calls that differ in their object alone share a rule") {
  FakeClient api;
  MissingRules rules;
  const auto client = NoteRefusals(api, {{.path = "/apis/batch/v1/jobs", .optional = true}}, rules);
  const auto answer = [&](const char* method, const char* path, const absl::Status& status) {
    api.failures = {status};
    REQUIRE(client->Send({.method = method, .path = path}).status() == status);
  };
  answer("GET", "/apis/batch/v1/jobs?limit=500", Forbidden(kList));
  answer("POST", "/api/v1/namespaces/shop/pods/a/eviction", Forbidden(kEvict + kInShop));
  answer("POST", "/api/v1/namespaces/ml/pods/b/eviction",
         Forbidden(kEvict + R"( in the namespace "ml")"));
  answer("POST", "/api/v1/namespaces/shop/events", absl::AbortedError("HTTP 409"));
  answer("GET", "/api/v1/namespaces/shop/pods/a/eviction", absl::NotFoundError("HTTP 404"));
  CHECK(TextsOf(rules) == Texts{kEvict + kInShop});

  answer("POST", "/api/v1/namespaces/db/pods/c/eviction", absl::ResourceExhaustedError("a PDB"));
  CHECK(TextsOf(rules).empty());
}

struct RefusedProvider final : cloudprovider::CloudProvider {
  using Group = cloudprovider::Group;
  using NodeRef = cloudprovider::NodeRef;

  absl::Status Refresh() override { return answer; }
  absl::StatusOr<std::vector<Group>> NodeGroups() override { return std::vector<Group>(); }
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef&) override { return answer; }
  absl::StatusOr<int32_t> TargetSize(const std::string&) override { return answer; }
  absl::StatusOr<std::vector<cloudprovider::Instance>> Instances(const std::string&) override {
    return answer;
  }
  absl::Status IncreaseSize(const std::string&, int32_t) override { return answer; }
  absl::Status DeleteNodes(const std::string&, const std::vector<NodeRef>&) override {
    return answer;
  }

  absl::Status answer = Forbidden(kList);
};

TEST_CASE("a provider's refusal lasts until the same call works") {
  RefusedProvider refused;
  MissingRules rules;
  const auto provider = NoteRefusals(refused, rules);
  const auto call = GENERATE(
      +[](cloudprovider::CloudProvider& p) { return p.Refresh(); },
      +[](cloudprovider::CloudProvider& p) { return p.IncreaseSize("a", 1); });
  CHECK(call(*provider) == refused.answer);
  refused.answer = absl::OkStatus();
  CHECK(provider->NodeGroups().ok());
  CHECK(provider->IncreaseSize("b", 1).ok());
  CHECK(TextsOf(rules) == Texts{kList});

  CHECK(call(*provider).ok());
  CHECK(TextsOf(rules).empty());
}

}  // namespace
}  // namespace plimsoll::autoscaler
