#include <optional>
#include <string>
#include <vector>

#include "kube/well_known.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

constexpr char kSafeToEvict[] = "cluster-autoscaler.kubernetes.io/safe-to-evict";
constexpr char kDoNotDisrupt[] = "karpenter.sh/do-not-disrupt";
constexpr char kGpu[] = "nvidia.com/gpu";

// A group "g" of four-cpu nodes, and a node "home" that is too busy to go but has 12 cpus free.
Cluster WithRoom() {
  Cluster cluster;
  cluster.state.now = absl::FromUnixSeconds(1'700'000'000);
  cluster.Group("big", 32, 1);
  cluster.Node("home", "big", {App("resident", "20")});
  cluster.Group("g", 4, 0.2);
  return cluster;
}

// What becomes of a node that runs only this pod.
std::string FateWith(Cluster cluster, const kube::Pod& pod) {
  cluster.Node("n", "g", {pod});
  return Fate(cluster.MakePlan(), "n");
}

kube::Pod Annotated(kube::Pod pod, const std::string& key, const std::string& value) {
  pod.meta.annotations[key] = value;
  return pod;
}

kube::Pod OwnedBy(kube::Pod pod, const std::string& kind) {
  pod.meta.controller->kind = kind;
  return pod;
}

TEST_CASE("an idle node goes, and its pod is given a new place") {
  Cluster cluster = WithRoom();
  cluster.Node("n", "g", {App("web", "1")});
  const Plan plan = cluster.MakePlan();
  CHECK(Steps(plan) == Words{"n"});
  REQUIRE(plan.placements.size() == 1);
  CHECK(plan.placements[0].from_node == "n");
  CHECK(plan.placements[0].node == "home");
}

TEST_CASE("a pod that may be lost keeps its node, until it is marked safe or the rule is off") {
  Cluster cluster = WithRoom();
  Cluster lax = cluster;
  kube::Pod pod = App("web", "1");
  std::string code;
  SECTION("a custom controller") {
    pod.meta.controller->kind = "Rollout";
    lax.options.drain.skip_custom_controllers = false;
    code = "NoController";
  }
  SECTION("a young system pod") {
    pod.meta.namespace_name = "kube-system";
    pod.meta.created = cluster.state.now - absl::Minutes(59);
    lax.options.drain.skip_system_pods = false;
    code = "SystemPod";
  }
  SECTION("local storage") {
    pod.spec.volumes = {{"scratch", kube::Volume::Kind::kLocal}};
    lax.options.drain.skip_local_storage = false;
    code = "LocalStorage";
  }
  CHECK(FateWith(cluster, pod) == code);
  CHECK(FateWith(cluster, Annotated(pod, kSafeToEvict, "true")) == "goes");
  CHECK(FateWith(lax, pod) == "goes");
}

TEST_CASE("a bare pod keeps its node, and pods of the built-in controllers do not") {
  kube::Pod pod = App("web", "1");
  for (const char* kind : {"ReplicaSet", "ReplicationController", "StatefulSet", "Job"})
    CHECK(FateWith(WithRoom(), OwnedBy(pod, kind)) == "goes");
  pod.meta.controller.reset();
  CHECK(FateWith(WithRoom(), pod) == "NoController");
  CHECK(FateWith(WithRoom(), Annotated(pod, kSafeToEvict, "true")) == "goes");
  pod.meta.deleted = WithRoom().state.now - absl::Minutes(2);
  CHECK(FateWith(WithRoom(), pod) == "goes");
}

TEST_CASE("a system pod moves once it is old, or has a budget") {
  Cluster cluster = WithRoom();
  kube::Pod pod = App("dns", "1");
  pod.meta.namespace_name = "kube-system";
  SECTION("old") { pod.meta.created = cluster.state.now - absl::Minutes(61); }
  SECTION("with a budget") { cluster.Budget("dns", 1).meta.namespace_name = "kube-system"; }
  CHECK(FateWith(cluster, pod) == "goes");
}

TEST_CASE("every local volume must be named as safe") {
  const std::string key = std::string(kSafeToEvict) + "-local-volumes";
  kube::Pod pod = App("web", "1");
  pod.spec.volumes = {{"a", kube::Volume::Kind::kLocal}, {"b", kube::Volume::Kind::kLocal}};
  CHECK(FateWith(WithRoom(), Annotated(pod, key, "a")) == "LocalStorage");
  CHECK(FateWith(WithRoom(), Annotated(pod, key, "b,a")) == "goes");
}

TEST_CASE("a pod's annotations keep its node") {
  const Cluster cluster = WithRoom();
  kube::Pod pod = App("web", "1");
  pod.meta.created = cluster.state.now - absl::Hours(1);
  CHECK(FateWith(cluster, Annotated(pod, kSafeToEvict, "false")) == "NotSafeToEvict");
  CHECK(FateWith(cluster, Annotated(pod, kSafeToEvict, "on-completion")) == "NotSafeToEvict");
  CHECK(FateWith(cluster, Annotated(pod, kDoNotDisrupt, "true")) == "DoNotDisrupt");
  CHECK(FateWith(cluster, Annotated(pod, kDoNotDisrupt, "2h")) == "DoNotDisrupt");
  CHECK(FateWith(cluster, Annotated(pod, kDoNotDisrupt, "30m")) == "goes");
  CHECK(FateWith(cluster, Annotated(pod, kDoNotDisrupt, "false")) == "goes");
}

TEST_CASE("a node's annotations and state keep it") {
  Cluster cluster = WithRoom();
  cluster.Node("pinned", "g")
      .meta.annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true";
  cluster.Node("marked", "g").meta.annotations[kDoNotDisrupt] = "true";
  cluster.Node("stray", "g");
  cluster.GroupNamed("g").members.pop_back();
  kube::Node& broken = cluster.Node("broken", "g");
  broken.ready = false;
  broken.meta.created = cluster.state.now - absl::Hours(1);
  const Plan plan = cluster.MakePlan();
  CHECK(Fate(plan, "pinned") == "ScaleDownDisabled");
  CHECK(Fate(plan, "marked") == "DoNotDisrupt");
  CHECK(Fate(plan, "stray") == "Unmanaged");
  CHECK(Fate(plan, "broken") == "goes");
  cluster.options.scale_down.unready_enabled = false;
  CHECK(Fate(cluster.MakePlan(), "broken") == "ScaleDownDisabled");
}

TEST_CASE("a pod of too small a ReplicaSet keeps its node") {
  Cluster cluster = WithRoom();
  cluster.state.objects.workloads = {
      {.meta = {.name = "web", .namespace_name = "shop"}, .kind = "ReplicaSet", .replicas = 1}};
  cluster.options.drain.min_replica_count = 2;
  CHECK(FateWith(cluster, App("web", "1")) == "TooFewReplicas");
}

TEST_CASE("a pod that is not modelled keeps its node, even if it is safe to evict") {
  kube::Pod pod = Annotated(App("web", "1"), kSafeToEvict, "true");
  pod.spec.resource_claims = {{.name = "gpu", .template_name = "odd"}};
  Cluster cluster = WithRoom();
  AddClaimTemplateWithUnknownFunction(pod.meta.namespace_name, cluster.state.objects);
  CHECK(FateWith(cluster, pod) == "Unsupported");
}

TEST_CASE("DaemonSet, mirror and expendable pods need no new place") {
  Cluster cluster;
  cluster.Group("g", 4, 0.2);
  kube::Pod mirror = Annotated(App("proxy", "100m"), kube::kMirrorAnnotation, "");
  mirror.meta.controller.reset();
  cluster.Node("n", "g",
               {OwnedBy(App("agent", "1"), "DaemonSet"), mirror, Priority(App("spare", "2"), -11)});
  const Plan plan = cluster.MakePlan();
  CHECK(Steps(plan) == Words{"n"});
  CHECK(plan.placements.empty());
}

TEST_CASE("a node at the threshold goes, and a group may have its own") {
  Cluster cluster = WithRoom();
  CHECK(FateWith(cluster, App("web", "2")) == "goes");
  CHECK(FateWith(cluster, App("web", "2001m")) == "not listed");
  kube::Pod hungry = App("cache", "1");
  hungry.spec.containers[0].requests["memory"] = Q("9Gi");
  CHECK(FateWith(cluster, hungry) == "not listed");
  cluster.GroupNamed("g").utilization_threshold = 0.75;
  CHECK(FateWith(cluster, App("web", "3")) == "goes");
}

TEST_CASE("on a GPU node only the GPUs count") {
  Cluster cluster = WithRoom();
  kube::Node& model = *cluster.GroupNamed("g").node_template;
  model.capacity[kGpu] = model.allocatable[kGpu] = Q("4");
  CHECK(FateWith(cluster, App("web", "4")) == "goes");
  kube::Pod trainer = App("train", "1");
  trainer.spec.containers[0].requests[kGpu] = Q("3");
  CHECK(FateWith(cluster, trainer) == "not listed");
  cluster.options.scale_down.gpu_utilization_threshold = 0.75;
  CHECK(FateWith(cluster, trainer) == "NoPlaceForPod");
}

TEST_CASE("an ignored DaemonSet's requests leave both sides of the ratio") {
  const auto fate = [](const char* cpu, bool by_flag, std::optional<bool> by_group) {
    Cluster cluster = WithRoom();
    cluster.options.scale_down.ignore_daemon_set_utilization = by_flag;
    cluster.GroupNamed("g").ignore_daemon_set_utilization = by_group;
    cluster.Node("n", "g", {OwnedBy(App("agent", "2"), "DaemonSet"), App("web", cpu)});
    return Fate(cluster.MakePlan(), "n");
  };
  CHECK(fate("1", false, std::nullopt) == "not listed");
  CHECK(fate("1", true, std::nullopt) == "goes");
  CHECK(fate("1100m", true, std::nullopt) == "not listed");
  CHECK(fate("1", false, true) == "goes");
  CHECK(fate("1", true, false) == "not listed");
}

TEST_CASE("scale-down stops at a minimum") {
  Cluster cluster = WithRoom();
  kube::Node& model = *cluster.GroupNamed("g").node_template;
  model.capacity[kGpu] = model.allocatable[kGpu] = Q("1");
  model.meta.labels[cluster.state.gpu_label = "gpu"] = "t4";
  for (const char* name : {"n1", "n2", "n3"}) cluster.Node(name, "g");
  cluster.GroupNamed("g").doubtful = GENERATE(0, 2);  // These hold up no minimum.
  std::string code = "ClusterMinimumReached";
  SECTION("of cores") { cluster.options.totals.cores.min = 32 + 5; }
  SECTION("of memory") { cluster.options.totals.memory_bytes.min = Q("160Gi").Value(); }
  SECTION("of GPUs") { cluster.options.totals.gpus["t4"].min = 2; }
  SECTION("of the group") {
    cluster.GroupNamed("g").min_size = 2;
    code = "MinSizeReached";
  }
  const Plan plan = cluster.MakePlan();
  CHECK(plan.scale_downs.size() == 1);
  REQUIRE(plan.kept.size() == 2);
  CHECK(plan.kept[0].code == code);
}

TEST_CASE("a zero-or-max group goes whole or not at all") {
  Cluster cluster = WithRoom();
  cluster.GroupNamed("g").zero_or_max = true;
  cluster.Node("n1", "g");
  cluster.Node("n2", "g", {App("web", "1")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n1", "n2"});
  cluster.Node("n3", "g", {App("web", "3")});
  CHECK(Steps(cluster.MakePlan()).empty());
  CHECK(Fate(cluster.MakePlan(), "n1") == "ZeroOrMax");
}

TEST_CASE("nodes share a budget") {
  Cluster cluster = WithRoom();
  for (const char* name : {"n1", "n2", "n3"}) cluster.Node(name, "g", {App("web", "1")});
  SECTION("by its status") { cluster.Budget("web", 2); }
  SECTION("with no status, by minAvailable") {
    cluster.Budget("web", std::nullopt).min_available = {1, false};
  }
  SECTION("with no status, by a percentage that is rounded up") {
    cluster.Budget("web", std::nullopt).max_unavailable = {34, true};
  }
  const Plan plan = cluster.MakePlan();
  CHECK(plan.scale_downs.size() == 2);
  REQUIRE(plan.kept.size() == 1);
  CHECK(plan.kept[0].code == "DisruptionBudget");
  CHECK(plan.kept[0].budget == "shop/web-0");
}

TEST_CASE("one node's pods may leave one by one, if it has the budget to itself") {
  Cluster cluster = WithRoom();
  cluster.Budget("web", 1);
  cluster.Node("n1", "g", {App("web", "1"), App("web", "1")});
  CHECK(Steps(cluster.MakePlan()) == Words{"n1"});
  cluster.Node("n2", "g", {App("web", "1")});
  CHECK(cluster.MakePlan().scale_downs.size() == 1);
}

TEST_CASE("a spent budget, or two over one pod, keep its node") {
  Cluster cluster = WithRoom();
  SECTION("spent") { cluster.Budget("web", 0); }
  SECTION("spent by a node that is already draining") {
    cluster.Budget("web", 1);
    cluster.Node("draining", "g", {App("web", "1")}).taints = {{kube::kDeletionTaint}};
  }
  SECTION("two") {
    cluster.Budget("web", 5);
    cluster.Budget("web", 5);
  }
  CHECK(FateWith(cluster, App("web", "1")) == "DisruptionBudget");
}

TEST_CASE("a removal that works only in a lucky order is not made") {
  // The small pod would take the emptier node, which is the only one with room for the large one.
  Cluster cluster;
  cluster.Group("g", 10, 0.5);
  cluster.Node("idle", "g", {App("small", "1"), App("large", "4")});
  cluster.Node("roomy", "g", {App("resident", "6")});
  cluster.Node("tight", "g", {App("resident", "9")});
  CHECK(Fate(cluster.MakePlan(), "idle") == "NoPlaceForPod");
}

TEST_CASE("a node that pending pods will fill stays") {
  Cluster cluster;
  cluster.Group("g", 4, 0.2);
  cluster.Node("n", "g");
  cluster.Pending(3, App("web", "1"));
  CHECK(Fate(cluster.MakePlan(), "n") == "NeededByPendingPods");
}

TEST_CASE("a node is explained as the plan treats it") {
  Cluster cluster = WithRoom();
  cluster.Node("free", "g", {App("web", "1")});
  cluster.Node("held", "g", {App("db", "1")});
  cluster.Budget("db", 0);
  const auto explain = [&](const char* node) {
    return autoscaler::ExplainNode(cluster.state, node, cluster.options);
  };
  const autoscaler::NodeExplanation idle = explain("free").value();
  CHECK(idle.scale_down.has_value());
  CHECK(idle.utilization == 0.25);
  CHECK(idle.moves.size() == 1);
  const autoscaler::Kept held = explain("held").value().kept.value();
  CHECK(held.pod == "shop/db-2");
  CHECK(held.budget == "shop/db-0");
  CHECK(explain("home").value().kept.value().code == "AboveThreshold");
  CHECK(!explain("absent").ok());
}

}  // namespace
}  // namespace plimsoll::story
