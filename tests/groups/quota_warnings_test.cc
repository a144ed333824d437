#include "autoscaler/groups/quota_warnings.h"

#include <random>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "tests/quota/shorthand.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using shorthand::Node;
using shorthand::Quota;

TEST_CASE("a quota that cannot bind is named, with what it may have meant") {
  ClusterState state{.gpu_label = "accelerator"};
  state.objects.nodes = {Node("n1", "example.com/team=web,zone=a,os=linux", "cpu=4,memory=1Gi"),
                         Node("n2", "example.com/team=batch,zone=b,os=linux", "cpu=4")};
  state.groups = {
      {.name = "at-zero",
       .node_template = Node("t", "pool=gpu,accelerator=tesla-t4", "nvidia.com/gpu=1"),
       .variants = {{.node = Node("t", "zone=c,os=linux,spot=yes", "example.com/fpga=1"),
                     .unsure_labels = {"spot"}}}}};
  const auto [selector, limits, said] = GENERATE(table<std::string, std::string, std::string>({
      {"", "nodes=1,cpu=1,tesla-t4=1,example.com/fpga=1", ""},
      {"pool=gpu", "nvidia.com/gpu=1", ""},
      {"zone=c,spot=yes", "nodes=1", ""},
      {"zone=c,!spot", "nodes=1", ""},
      {"pool=gpu,kubernetes.io/hostname", "nodes=1", ""},
      {"example.com/team=wbe", "cpu=1", "; did you mean \"example.com/team=web\"?"},
      {"example.com/team=Batch", "cpu=1,memory=0", "; did you mean \"example.com/team=batch\"?"},
      {"team=web", "cpu=1", "none matches \"team=web\"; did you mean \"example.com/team\"?"},
      {"zone=a,zoen=a", "cpu=1", "; did you mean \"zone\"?"},
      {"unheard=of", "cpu=1", "selects no node or variant: none matches \"unheard=of\""},
      {"example.com/team=web,zone=b", "cpu=1", "the other terms; did you mean \"zone=a\"?"},
      {"", "gpus=1", "which no node or variant has; did you mean \"nvidia.com/gpu\"?"},
      {"", "requests.cpu=1", "; did you mean \"cpu\"?"},
      {"", "tesla_t4=1,node=1", "; did you mean \"nodes\" and \"tesla-t4\"?"},
      {"zone=d", "nodes=0",
       "keeps such nodes out: none matches \"zone=d\"; the closest is \"zone=a\""},
      {"", "amd.com/gpu=0", "has at present; the closest is \"nvidia.com/gpu\""},
  }));
  CAPTURE(selector, limits);
  state.objects.quotas = {Quota("q", selector, limits)};
  const std::vector<IneffectiveQuota> found = FindIneffectiveQuotas(ScopeOf(state));
  REQUIRE(found.size() == (said.empty() ? 0 : 1));
  if (said.empty()) return;
  CHECK_THAT(found[0].ToString(), Catch::StartsWith("CapacityQuota/q ") && Catch::EndsWith(said));
  const bool forbids = said.find("closest") != std::string::npos;
  CHECK(QuotaWarnings(state).empty() == forbids);
  CHECK(found[0].ToCondition().status == (forbids ? "False" : "True"));
}

TEST_CASE("a near miss is found among thousands of values") {
  ClusterState state;
  for (int i = 0; i < 5000; ++i)
    state.objects.nodes.push_back(Node("n", absl::StrCat("rack=r", i, "-east"), ""));
  state.objects.quotas = {Quota("q", "rack=r3210-eats", "nodes=1")};
  CHECK_THAT(QuotaWarnings(state).at(0), Catch::EndsWith("\"rack=r3210-east\"?"));
}

TEST_CASE("a quota is said to select nothing exactly when no node matches it") {
  std::mt19937_64 random(GENERATE(range(0, 40)));
  ClusterState state;
  for (uint64_t i = random() % 140; i > 0; --i) {
    kube::Node& node = state.objects.nodes.emplace_back();
    for (const char* key : {"a", "b", "c"}) {
      if (random() % 20 > 0) node.meta.labels[key] = absl::StrCat(random() % 5);
    }
  }
  for (int i = 0; i < 50; ++i) {
    kube::CapacityQuota quota = Quota("q", "", "nodes=1");
    for (uint64_t terms = 1 + random() % 4; terms > 0; --terms) {
      quota.selector.requirements.push_back({std::string(1, "abcd"[random() % 4]),
                                             static_cast<kube::Requirement::Operator>(random() % 4),
                                             {absl::StrCat(random() % 6)}});
    }
    state.objects.quotas = {quota};
    CHECK(QuotaWarnings(state).empty() ==
          absl::c_any_of(state.objects.nodes, [&](const kube::Node& node) {
            return kube::Matches(quota.selector, node.meta.labels);
          }));
  }
}

}  // namespace
}  // namespace plimsoll::autoscaler
