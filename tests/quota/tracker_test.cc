#include "plimsoll/quota/tracker.h"

#include <string>
#include <utility>
#include <vector>

#include "quota/accounts.h"
#include "quota/amount.h"
#include "tests/quota/shorthand.h"
#include "tests/support/catch.h"

namespace plimsoll::quota {
namespace {

using shorthand::Node;
using shorthand::Quota;
using shorthand::Text;

kube::Node Small(const std::string& name = "template") {
  return Node(name, "pool=e2", "cpu=4,memory=16Gi");
}

std::string Used(const Tracker& tracker) { return Text(tracker.StatusOf("q").value().used); }
std::string Upcoming(const Tracker& tracker) {
  return Text(tracker.StatusOf("q").value().upcoming);
}

std::vector<std::string> Conditions(const Tracker& tracker) {
  const kube::CapacityQuota::Status status = tracker.StatusOf("q").value();
  std::vector<std::string> lines;
  for (const kube::Condition& condition : status.conditions) {
    lines.push_back(condition.type + " " + condition.status + " " + condition.reason);
  }
  return lines;
}

TEST_CASE("prices are summed exactly, and rounded up to a millionth") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "", "pricePerHour=0.3"));
  CHECK(tracker.HeadroomFor(Small(), Bound::kHard, {.price_per_hour = 0.1}).nodes == 3);
  CHECK(tracker.HeadroomFor(Small(), Bound::kHard, {.price_per_hour = 0.1000001}).nodes == 2);
  tracker.SetNode(Small("a"), nullptr, 0.07);
  tracker.SetNode(Small("b"), nullptr, 0.14);
  CHECK(Used(tracker) == "pricePerHour=0.21");
  const Refusal refusal =
      tracker.HeadroomFor(Small(), Bound::kHard, {.price_per_hour = 0.1}).binding.value();
  CHECK(refusal.limit.ToString() + " " + refusal.needed.ToString() + refusal.unpriced == "0.3 0.1");

  int wrong = 0;
  for (int64_t millionths = 1; millionths < 900'000'000'000'000; millionths += millionths / 999 + 1)
    wrong += PriceAmount(static_cast<double>(millionths) / 1e6) != millionths;
  CHECK(wrong == 0);
}

TEST_CASE("a node with no price blocks a limit on the price, which names it") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "pool=e2", "pricePerHour=100"));
  tracker.SetNode(Small("priced"), nullptr, 1.5);
  tracker.SetNode(Node("elsewhere", "pool=n2", "cpu=4"));
  const Launch priced = {.price_per_hour = 1};
  CHECK(tracker.HeadroomFor(Small(), Bound::kSoft, priced).nodes == 98);
  CHECK(tracker.HeadroomFor(Small()).binding->unpriced == "the new node");

  tracker.SetNode(Small("odd"));
  CHECK(tracker.HeadroomFor(Small(), Bound::kSoft, priced).nodes == 0);
  CHECK(tracker.HeadroomFor(Small(), Bound::kSoft, priced).binding->unpriced == "node odd");
  CHECK(Used(tracker) == "pricePerHour=1.5");
  CHECK(Conditions(tracker).back() == "Exceeded Unknown PriceUnknown");
}

TEST_CASE("a launch that a quota exempts is not checked, but is counted") {
  Tracker tracker;
  kube::CapacityQuota quota = Quota("q", "", "", "nodes=1");
  quota.exempt.Set(kube::ScaleReason::kDrifted);
  tracker.SetQuota(quota);
  tracker.SetQuota(Quota("wider", "", "", "nodes=3"));
  const Launch roll = {.reason = kube::ScaleReason::kDrifted};
  CHECK(tracker.HeadroomFor(Small(), Bound::kHard, roll).nodes == 3);
  CHECK(tracker.HeadroomFor(Small(), Bound::kHard, roll).binding->quota == "wider");
  const auto held = tracker.Reserve(Small(), 2, Bound::kHard, roll);
  CHECK(std::holds_alternative<Reservation>(held));
  CHECK(tracker.HeadroomFor(Small()).nodes == 0);
}

TEST_CASE("extended resources, hugepages and storage are enforced") {
  const std::string resource = GENERATE("nvidia.com/gpu", "hugepages-2Mi", "ephemeral-storage");
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", resource + "=10"));
  tracker.SetNode(Node("n1", "", resource + "=4"));
  CHECK(tracker.HeadroomFor(Node("t", "", resource + "=4")).nodes == 1);
  CHECK(tracker.HeadroomFor(Small()).nodes == INT64_MAX);
  CHECK_FALSE(tracker.HeadroomFor(Small()).binding.has_value());
}

TEST_CASE("a GPU type is enforced and shows in status") {
  Tracker tracker({.gpu_label = "accelerator"});
  tracker.SetQuota(Quota("q", "", "t4=6"));
  tracker.SetNode(Node("n1", "accelerator=t4", "nvidia.com/gpu=2"));
  tracker.SetNode(Node("n2", "accelerator=mi300", "amd.com/gpu=8"));
  CHECK(Used(tracker) == "t4=2");
  CHECK(tracker.HeadroomFor(Node("t", "accelerator=t4", "nvidia.com/gpu=2")).nodes == 2);
}

TEST_CASE("each member of a mixed group is charged its own size") {
  Tracker tracker;
  const kube::Node group_template = Small();
  tracker.SetQuota(Quota("q", "pool=e2", "cpu=32"));
  tracker.SetNode(Node("n1", "pool=e2", "cpu=16"), &group_template);
  tracker.SetNode(Node("n2", "pool=e2", "cpu=2"), &group_template);
  CHECK(Used(tracker) == "cpu=18");
  CHECK(tracker.HeadroomFor(group_template).nodes == 3);
}

TEST_CASE("upcoming nodes count though this process never asked for them") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "cpu=16,nvidia.com/gpu=1"));
  tracker.SetUpcoming("e2", Small(), 5);
  CHECK(tracker.HeadroomFor(Small()).nodes == 0);
  CHECK(Used(tracker) == "cpu=0,nvidia.com/gpu=0");
  CHECK(Upcoming(tracker) == "cpu=20,nvidia.com/gpu=0");

  tracker.SetUpcoming("e2", Small(), 0);
  CHECK(Upcoming(tracker).empty());
}

TEST_CASE("a request whose answer was lost counts until it is released") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "nodes=3"));
  const RequestId request = std::get<Reservation>(tracker.Reserve(Small(), 2)).Commit();
  CHECK(tracker.HeadroomFor(Small()).nodes == 1);
  CHECK(Upcoming(tracker) == "nodes=2");

  tracker.Release(request);
  tracker.Release(request);
  CHECK(tracker.HeadroomFor(Small()).nodes == 3);
}

TEST_CASE("a count below one holds nothing, and frees nothing") {
  const int64_t count = GENERATE(as<int64_t>(), 0, -1, INT64_MIN);
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "nodes=3"));
  tracker.SetNode(Small("n1"));
  tracker.SetUpcoming("e2", Small(), count);
  std::get<Reservation>(tracker.Reserve(Small(), count)).Commit();
  CHECK(tracker.HeadroomFor(Small()).nodes == 2);
}

TEST_CASE("removing or releasing what the tracker never had changes nothing") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "nodes=3"));
  std::get<Reservation>(tracker.Reserve(Small(), 1)).Commit();
  tracker.Release(RequestId());
  tracker.Release(RequestId{99});
  tracker.RemoveNode("absent");
  tracker.RemoveQuota("absent");
  CHECK(tracker.HeadroomFor(Small()).nodes == 2);
}

TEST_CASE("a negative capacity frees nothing, and a negative total admits nothing") {
  Tracker tracker({.totals = {.memory_bytes = {.max = -1}}});
  tracker.SetQuota(Quota("q", "", "cpu=8"));
  tracker.SetNode(Node("n1", "", "cpu=-8"));
  tracker.SetNode(kube::Node());
  CHECK(tracker.HeadroomFor(Node("t", "", "cpu=4")).nodes == 2);
  CHECK(tracker.HeadroomFor(Small()).nodes == 0);
}

TEST_CASE("two groups cannot take the same headroom, and a refusal holds nothing") {
  Tracker tracker;
  tracker.SetQuota(Quota("cluster", "", "nodes=10"));
  tracker.SetQuota(Quota("q", "pool=e2", "cpu=12"));
  {
    const auto held = tracker.Reserve(Small(), 2);
    const Refusal refusal = std::get<Refusal>(tracker.Reserve(Small(), 2));
    CHECK(refusal.quota == "q");
    CHECK(refusal.resource == "cpu");
    CHECK(refusal.limit.ToString() == "12");
    CHECK(refusal.used.ToString() == "8");
    CHECK(refusal.needed.ToString() == "8");
    CHECK(tracker.HeadroomFor(Node("t", "pool=other", "cpu=4")).nodes == 8);
    CHECK(Upcoming(tracker).empty());
  }
  CHECK(tracker.HeadroomFor(Small()).nodes == 3);
}

TEST_CASE("a new or edited quota binds at once, whatever its status says") {
  Tracker tracker;
  tracker.SetNode(Small("n1"));
  kube::CapacityQuota quota = Quota("q", "", "nodes=2");
  quota.status.conditions = {{"Valid", "False"}};
  tracker.SetQuota(quota);
  CHECK(tracker.HeadroomFor(Small()).nodes == 1);
  tracker.SetQuota(Quota("q", "", "nodes=5"));
  CHECK(tracker.HeadroomFor(Small()).nodes == 4);
}

TEST_CASE("an edit that breaks the selector does not turn the quota off") {
  Tracker tracker;
  kube::CapacityQuota quota = Quota("q", "pool=e2", "nodes=2");
  quota.selector.requirements.push_back({.key = "zone", .op = kube::Requirement::Operator::kIn});
  tracker.SetQuota(quota);
  CHECK(tracker.HeadroomFor(Small()).nodes == 2);
  CHECK(tracker.HeadroomFor(Node("t", "pool=other", "cpu=4")).nodes == INT64_MAX);
  CHECK(Conditions(tracker)[0] == "cluster-autoscaler.kubernetes.io/valid False ValidationFailed");
}

TEST_CASE("an invalid quota is reported, and its lowest readable limit holds") {
  struct Row {
    std::string soft, hard, problem;
    int64_t want;
  };
  const Row row = GENERATE(values<Row>({{"cpu=-8", "", "", 0},
                                        {"nodes=2500m", "", "", 2},
                                        {"cpu=64", "cpu=8", "", 2},
                                        {"nodes=3", "", "spec.limits.sfot: unknown field", 3}}));
  CAPTURE(row.soft);
  kube::CapacityQuota quota = Quota("q", "", row.soft, row.hard);
  quota.problem = row.problem;
  quota.api_version = "autoscaling.x-k8s.io/v1alpha1";
  Tracker tracker;
  tracker.SetQuota(quota);
  CHECK(tracker.HeadroomFor(Small()).nodes == row.want);
  CHECK(Conditions(tracker) == std::vector<std::string>{"Valid False ValidationFailed",
                                                        "Reconciled False ReconciliationFailed",
                                                        "Exceeded False WithinLimits"});
}

TEST_CASE("a starting node is charged for labels and GPUs that it has yet to report") {
  Tracker tracker({.gpu_label = "accelerator"});
  const kube::Node group_template = Node("t", "team=ml,accelerator=t4", "cpu=8,nvidia.com/gpu=2");
  tracker.SetNode(Node("n1", "", "cpu=4,nvidia.com/gpu=0"), &group_template);
  // As it is now, and as it will be.
  tracker.SetQuota(Quota("q", GENERATE("!team", "team=ml"), "cpu=9,nvidia.com/gpu=9,t4=9"));
  CHECK(Used(tracker) == "cpu=4,nvidia.com/gpu=2,t4=2");
}

TEST_CASE("a draining node counts once") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "nodes=3"));
  kube::Node node = Small("n1");
  tracker.SetNode(node);
  CHECK(Used(tracker) == "nodes=1");
  node.unschedulable = true;
  node.ready = false;
  node.taints = {{"ToBeDeletedByClusterAutoscaler"}};
  tracker.SetNode(node);
  CHECK(tracker.HeadroomFor(Small()).nodes == 2);
}

TEST_CASE("fractional CPUs are not rounded up") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "cpu=6"));
  tracker.SetNode(Node("n1", "", "cpu=1500m"));
  CHECK(Used(tracker) == "cpu=1500m");
  CHECK(tracker.HeadroomFor(Node("t", "", "cpu=1500m")).nodes == 3);
}

TEST_CASE("a GPU-labelled node with no GPUs and no template stops nothing") {
  Tracker tracker({.gpu_label = "accelerator"});
  tracker.SetQuota(Quota("q", "", "cpu=12,t4=1"));
  tracker.SetNode(Node("n1", "accelerator=t4", "cpu=4"));
  CHECK(Used(tracker) == "cpu=4,t4=0");
  CHECK(tracker.HeadroomFor(Small()).nodes == 2);
}

TEST_CASE("neither virtual-kubelet nodes nor their templates are charged") {
  Tracker tracker({.totals = {.max_nodes = 1}});
  const kube::Node virtual_node = Node("n1", "type=virtual-kubelet", "cpu=1000");
  tracker.SetQuota(Quota("q", "", "cpu=4"));
  tracker.SetNode(virtual_node);
  tracker.SetUpcoming("virtual", virtual_node, 2);
  CHECK(tracker.HeadroomFor(Small()).nodes == 1);
  CHECK(tracker.HeadroomFor(virtual_node).nodes == INT64_MAX);
}

TEST_CASE("nodes that others add past a limit are reported, and block only that resource") {
  Tracker tracker;
  kube::CapacityQuota quota = Quota("q", "", "nvidia.com/gpu=2", "nvidia.com/gpu=4");
  quota.meta.generation = 7;
  tracker.SetQuota(quota);
  tracker.SetNode(Node("n1", "", "nvidia.com/gpu=2"));
  CHECK(Conditions(tracker) ==
        std::vector<std::string>{"cluster-autoscaler.kubernetes.io/valid True ValidationSucceeded",
                                 "Reconciled True ReconciliationSucceeded",
                                 "Exceeded False WithinLimits"});
  tracker.SetNode(Node("n2", "", "nvidia.com/gpu=2"));
  CHECK(Conditions(tracker)[2] == "Exceeded True SoftLimitExceeded");
  tracker.SetNode(Node("n3", "", "nvidia.com/gpu=2"));
  CHECK(Conditions(tracker)[2] == "Exceeded True HardLimitExceeded");

  const kube::Condition exceeded = tracker.StatusOf("q").value().conditions[2];
  CHECK(exceeded.message == "nvidia.com/gpu is 6, above the hard limit of 4");
  CHECK(exceeded.observed_generation == 7);
  CHECK(tracker.HeadroomFor(Node("t", "", "nvidia.com/gpu=1")).nodes == 0);
  CHECK(tracker.HeadroomFor(Small()).nodes == INT64_MAX);
}

TEST_CASE("a replacement may pass soft limits and totals, but not a hard limit") {
  Tracker tracker({.totals = {.max_nodes = 1}});
  tracker.SetQuota(Quota("q", "", "nodes=2", "nodes=4"));
  const Headroom soft = tracker.HeadroomFor(Small());
  CHECK(soft.nodes == 1);
  CHECK(soft.binding.value().quota.empty());
  CHECK_FALSE(soft.binding.value().hard);
  const Headroom hard = tracker.HeadroomFor(Small(), Bound::kHard);
  CHECK(hard.nodes == 4);
  CHECK(hard.binding.value().hard);
}

TEST_CASE("the filter frees registered nodes from quotas and totals, but never new ones") {
  Tracker tracker({.exclude = [](const kube::Node&) { return true; }, .totals = {.max_nodes = 3}});
  tracker.SetQuota(Quota("q", "", "nodes=9"));
  tracker.SetNode(Small("n1"));
  tracker.SetUpcoming("e2", Small(), 1);
  CHECK(Used(tracker) == "nodes=0");
  CHECK(tracker.HeadroomFor(Small()).nodes == 2);
}

TEST_CASE("a total's minimum is in the accounts") {
  const Tracker tracker({.totals = {.cores = {.min = 8}}});
  const std::vector<Account> all = Accounts(tracker).All();
  REQUIRE(all.size() == 1);
  CHECK(all[0].minimum == 8000);
  CHECK(all[0].soft == kUnlimited);
  CHECK(tracker.HeadroomFor(Small()).nodes == INT64_MAX);
}

TEST_CASE("a new node has a host name of its own") {
  const auto row = GENERATE(table<std::string, bool>({{"kubernetes.io/hostname=n1", false},
                                                      {"kubernetes.io/hostname!=n1", true},
                                                      {"kubernetes.io/hostname", true},
                                                      {"!kubernetes.io/hostname", false}}));
  Tracker tracker;
  tracker.SetQuota(Quota("q", std::get<0>(row), "nodes=0"));
  const kube::Node like = Node("t", GENERATE("", "kubernetes.io/hostname=n1"), "cpu=4");
  CHECK(tracker.HeadroomFor(like).binding.has_value() == std::get<1>(row));
}

TEST_CASE("usage is written the same way however the nodes wrote theirs") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "cpu=1,memory=1,hugepages-2Mi=1,ephemeral-storage=1"));
  tracker.SetNode(Node("n1", "", "cpu=1e3,memory=1073741824,hugepages-2Mi=2097152"));
  tracker.SetNode(Node("n2", "", "memory=1Gi,ephemeral-storage=1024"));
  CHECK(Used(tracker) == "cpu=1k,ephemeral-storage=1Ki,hugepages-2Mi=2Mi,memory=2Gi");
}

TEST_CASE("a sum too large to count refuses growth, and is exact again once it shrinks") {
  Tracker tracker;
  tracker.SetQuota(Quota("q", "", "cpu=1E,memory=7Ei"));
  tracker.SetNode(Small("n1"));
  CHECK(std::holds_alternative<Refusal>(tracker.Reserve(Small(), INT64_MAX)));
  CHECK(tracker.HeadroomFor(Node("t", "", "cpu=2E")).nodes == 0);

  for (const char* name : {"n2", "n3", "n4"}) tracker.SetNode(Node(name, "", "memory=6Ei"));
  tracker.SetUpcoming("e2", Small(), INT64_MAX);
  CHECK(tracker.HeadroomFor(Small()).nodes == 0);

  for (const char* name : {"n2", "n3", "n4"}) tracker.RemoveNode(name);
  tracker.SetUpcoming("e2", Small(), 0);
  CHECK(Used(tracker) == "cpu=4,memory=16Gi");
  CHECK(tracker.HeadroomFor(Small()).nodes == (int64_t{7} << 26) - 1);
}

TEST_CASE("a limited name that nothing has is pointed out") {
  Tracker tracker({.gpu_label = "accelerator"});
  tracker.SetQuota(Quota("q", "", "cpus=1,hugepages-1Gi=1,nodes=1,t4=1"));
  tracker.SetNode(Node("n1", "", "hugepages-1Gi=0"));
  const auto unknown = tracker.UnknownResources({Node("t", "accelerator=t4", "nvidia.com/gpu=1")});
  REQUIRE(unknown.size() == 1);
  CHECK(unknown[0].quota == "q");
  CHECK(unknown[0].resource == "cpus");
}

}  // namespace
}  // namespace plimsoll::quota
