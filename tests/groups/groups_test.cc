#include <optional>
#include <string>
#include <vector>

#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/groups/usage.h"
#include "tests/quota/shorthand.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using shorthand::Labels;
using shorthand::Node;
using shorthand::Quota;
using shorthand::Resources;
using shorthand::Text;
using Names = std::vector<std::string>;

std::optional<kube::Node> Complete(const std::optional<kube::Node>& given,
                                   const std::vector<kube::Node>& nodes,
                                   const TemplateOptions& options = {}) {
  std::vector<const kube::Node*> members;
  for (const kube::Node& node : nodes) members.push_back(&node);
  return CompleteTemplate("g", given, members, options);
}

kube::Node Thin(const std::string& labels, const std::string& capacity) {
  return {.meta = {.labels = Labels(labels)}, .capacity = Resources(capacity)};
}

TEST_CASE("taints tell a starting node from one in a passing state or of a special kind") {
  struct Row {
    std::string key;
    bool usable, transient;
  };
  const Row row = GENERATE(values<Row>({
      {"node.kubernetes.io/not-ready", false, true},
      {"startup-taint.cluster-autoscaler.kubernetes.io/cni", false, true},
      {"node.cloudprovider.kubernetes.io/uninitialized", false, true},
      {"node.cilium.io/agent-not-ready", false, true},
      {"booting", false, true},
      {"init.example.com/disk", false, true},
      {"status-taint.cluster-autoscaler.kubernetes.io/busy", true, true},
      {"patching", true, true},
      {"node.kubernetes.io/memory-pressure", true, true},
      {"ToBeDeletedByClusterAutoscaler", true, true},
      {"dedicated", true, false},
  }));
  CAPTURE(row.key);
  const TaintOptions taints{{"booting"}, {"init.example.com/"}, {"patching"}};
  const kube::Node node{.taints = {{row.key}}};
  CHECK(IsUsable(node, taints, "") == row.usable);
  CHECK(IsTransient(node.taints[0], taints) == row.transient);
  CHECK(IsBeingRemoved(node) == (row.key == "ToBeDeletedByClusterAutoscaler"));
}

TEST_CASE("a GPU node is not usable until its GPUs are") {
  CHECK_FALSE(IsUsable(Node("n", "gpu=t4", "nvidia.com/gpu=0"), {}, "gpu"));
  CHECK(IsUsable(Node("n", "gpu=t4", "nvidia.com/gpu=1"), {}, "gpu"));
  for (const std::string form : {"nvidia.com/mig-1g.10gb", "nvidia.com/gpu.shared",
                                 "gpu.intel.com/i915", "aliyun.com/gpu-mem", "amd.com/cpx_nps4"}) {
    CAPTURE(form);
    CHECK(IsUsable(Node("n", "gpu=t4", "nvidia.com/gpu=0," + form + "=7"), {}, "gpu"));
  }
  CHECK_FALSE(
      IsUsable(Node("n", "gpu=t4", "vpc.amazonaws.com/efa=1,nvidia.com/hostdev=1"), {}, "gpu"));
}

TEST_CASE("a thin template gains the labels that all members share, and no stray one") {
  const kube::Node result =
      Complete(Thin("zone=b,kubernetes.io/hostname=n1", "cpu=4"),
               {Node("n1", "zone=a,team=x,image=old,rack=1,stray=yes", "cpu=4"),
                Node("n2", "zone=a,team=x,image=old,rack=2", "cpu=4")},
               {.unshared_labels = {"image"}})
          .value();
  CHECK(result.meta.labels == Labels("zone=b,team=x"));
  CHECK(Text(result.allocatable) == "cpu=4,pods=110");
}

TEST_CASE("a lone member's identity is not copied") {
  const kube::Node member = Node("gpu",
                                 "pool=gpu,kubernetes.io/hostname=gpu,topology.topolvm.io/node=gpu,"
                                 "alpha.eksctl.io/instance-id=i-0123",
                                 "cpu=4");
  CHECK(Complete(std::nullopt, {member}).value().meta.labels == Labels("pool=gpu"));
}

TEST_CASE("allocatable comes from a member, and is never above capacity") {
  kube::Node member = Node("n1", "", "cpu=4,memory=15Gi,pods=58");
  member.allocatable = Resources("cpu=3900m,memory=14Gi,pods=58");
  const auto allocatable = [&](const kube::Node& given) {
    return Text(Complete(given, {member}).value().allocatable);
  };
  CHECK(allocatable(Thin("", "cpu=4,memory=16Gi")) == "cpu=3900m,memory=14Gi,pods=58");
  // A group that was resized keeps its members' reserve.
  CHECK(allocatable(Thin("", "cpu=16,memory=8Gi")) == "cpu=15900m,memory=7Gi,pods=58");

  kube::Node given = Thin("", "cpu=4,memory=16Gi");
  given.allocatable = Resources("cpu=5,memory=15Gi");
  CHECK(allocatable(given) == "cpu=4,memory=15Gi,pods=58");
}

TEST_CASE("a template with no capacity is none, but its labels are kept") {
  CHECK_FALSE(Complete(Thin("team=x", ""), {}).has_value());
  const kube::Node result = Complete(Thin("team=x", ""), {Node("n1", "zone=a", "cpu=2")}).value();
  CHECK(result.meta.labels == Labels("team=x,zone=a"));
  CHECK(Text(result.capacity) == "cpu=2,pods=110");
}

TEST_CASE("with no template the healthiest member is the model, less its passing state") {
  kube::Node broken = Node("a", "topology.kubernetes.io/zone=z1,rack=1", "cpu=2");
  broken.ready = false;
  kube::Node leaving = Node("b", "topology.kubernetes.io/zone=z2,rack=2", "cpu=4");
  leaving.taints = {{"ToBeDeletedByClusterAutoscaler"}};
  leaving.unschedulable = true;
  kube::Node healthy = Node("c", "topology.kubernetes.io/zone=z3,rack=3", "cpu=8");
  healthy.taints = {{"dedicated"}, {"DeletionCandidateOfClusterAutoscaler"}};
  healthy.provider_id = "sim://c";

  const kube::Node result = Complete(std::nullopt, {broken, leaving, healthy}).value();
  CHECK(result.meta.labels == Labels("topology.kubernetes.io/zone=z3"));
  CHECK(Text(result.capacity) == "cpu=8,pods=110");
  CHECK(result.taints == std::vector<kube::Taint>{{"dedicated"}});
  CHECK(result.provider_id.empty());
  CHECK(Complete(std::nullopt, {broken}).value().ready);
  CHECK_FALSE(Complete(std::nullopt, {leaving}).value().unschedulable);
}

TEST_CASE("a cordoned model gives a cordoned template, unless told otherwise") {
  kube::Node member = Node("n1", "", "cpu=2");
  member.unschedulable = true;
  CHECK(Complete(std::nullopt, {member}).value().unschedulable);
  CHECK_FALSE(Complete(std::nullopt, {member}, {.uncordon = true}).value().unschedulable);
}

TEST_CASE("a GPU is expected of a starting member, but not of another instance type") {
  const kube::Node gpu = Node("b", "node.kubernetes.io/instance-type=g5", "cpu=4,nvidia.com/gpu=1");
  const kube::Node starting = Node("a", "node.kubernetes.io/instance-type=g5", "cpu=4");
  const kube::Node plain = Node("a", "node.kubernetes.io/instance-type=m6", "cpu=4");
  CHECK(OffersGpus(Complete(std::nullopt, {starting, gpu}).value().capacity));
  CHECK_FALSE(OffersGpus(Complete(std::nullopt, {plain, gpu}).value().capacity));
}

TEST_CASE("manifests become sorted groups, and a node belongs to the first that selects it") {
  const std::vector<kube::NodeGroupManifest> manifests = {
      {.meta = {.name = "zonal"},
       .target_size = 3,
       .node_selector = kube::ParseSelector("pool=e2,zone in (a,b)").value(),
       .node_template = Thin("", "cpu=4")},
      {.meta = {.name = "labelled"}, .min_size = 1, .max_size = 9, .price_per_hour = 0.5},
      {.meta = {.name = "rest"}, .target_size = 0, .node_selector = kube::Selector()},
      {.meta = {.name = "empty"}, .node_template = Thin("", "cpu=4")},
      {.meta = {.name = "spot"},
       .node_selector = kube::ParseSelector("pool=spot").value(),
       .node_template = Thin("", "cpu=4")}};
  const std::vector<NodeGroup> groups =
      GroupsFromManifests(manifests,
                          {Node("n1", "pool=e2,zone=a,plimsoll/node-group=labelled", "cpu=4"),
                           Node("n2", "plimsoll/node-group=labelled", "cpu=4"),
                           Node("n3", "pool=e2,zone=c", "cpu=4")},
                          {})
          .value();
  REQUIRE(groups.size() == 5);
  CHECK(groups[0].node_template.value().meta.labels == Labels("plimsoll/node-group=empty"));
  CHECK(groups[1].members == Names{"n2"});
  CHECK(groups[1].min_size == 1);
  CHECK(groups[1].max_size == 9);
  CHECK(groups[1].price_per_hour == 0.5);
  CHECK(groups[2].members == Names{"n3"});
  CHECK(groups[2].upcoming == 0);
  CHECK(groups[3].node_template.value().meta.labels == Labels("pool=spot"));
  CHECK(groups[4].members == Names{"n1"});
  CHECK(groups[4].upcoming == 2);
}

TEST_CASE("a manifest with neither template nor member is refused by name") {
  const auto groups =
      GroupsFromManifests({{.meta = {.name = "ghost"}, .source = "in.yaml"}}, {}, {});
  CHECK(groups.status().message() ==
        "in.yaml: NodeGroup/ghost: spec.template.status.capacity: required, as the group has no "
        "member");
}

TEST_CASE("each platform's pool label makes one group across zones") {
  const std::string key =
      GENERATE("eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
               "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool",
               "kops.k8s.io/instancegroup", "karpenter.sh/nodepool");
  const std::vector<NodeGroup> groups = GroupsFromPoolLabels(
      {Node("n1", key + "=web,topology.kubernetes.io/zone=a", "cpu=4"),
       Node("n2", key + "=web,topology.kubernetes.io/zone=b", "cpu=4"), Node("n3", "", "cpu=4"),
       Node("n4", key + "=masters,node-role.kubernetes.io/control-plane=true", "cpu=4")},
      {});
  REQUIRE(groups.size() == 1);
  CHECK(groups[0].name == "web");
  CHECK(groups[0].members == Names{"n1", "n2"});
  CHECK(groups[0].min_size == 0);
  CHECK(groups[0].max_size == 1002);
  CHECK(groups[0].node_template.value().meta.labels.at(key) == "web");
}

TEST_CASE("two platforms' pools of one name stay apart") {
  const std::vector<NodeGroup> groups =
      GroupsFromPoolLabels({Node("n1", "karpenter.sh/nodepool=default", "cpu=4"),
                            Node("n2", "eks.amazonaws.com/nodegroup=default", "cpu=4")},
                           {});
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].name == "eks/default");
  CHECK(groups[1].name == "karpenter/default");
}

TEST_CASE("a backed-off group's upcoming, failed and unanswered instances all count") {
  ClusterState state;
  state.objects.nodes = {Node("n1", "", "cpu=4"), Node("unmanaged", "team=ml", "cpu=1")};
  state.objects.quotas = {Quota("q", "team=ml", "cpu=64,nvidia.com/gpu=8,gpus=1")};
  state.groups = {{.name = "g",
                   .members = {"n1"},
                   .upcoming = 1,
                   .doubtful = 2,
                   .node_template = Node("t", "team=ml", "cpu=4,nvidia.com/gpu=1"),
                   .backoff = "out of stock"}};
  const auto tracker = TrackUsage(state, {});
  CHECK(Text(tracker->StatusOf("q").value().used) == "cpu=5,gpus=0,nvidia.com/gpu=1");
  CHECK(Text(tracker->StatusOf("q").value().upcoming) == "cpu=12,gpus=0,nvidia.com/gpu=3");
}

TEST_CASE("with quotas off the totals still bind, and count a group that has no template") {
  ClusterState state;
  state.objects.quotas = {Quota("q", "", "nodes=0")};
  state.groups = {{.name = "g", .upcoming = 2}};
  const auto tracker = TrackUsage(state, {.quotas_enabled = false, .totals = {.max_nodes = 5}});
  CHECK(tracker->HeadroomFor(Node("t", "", "cpu=4")).nodes == 3);
}

}  // namespace
}  // namespace plimsoll::autoscaler
