#include "absl/algorithm/container.h"
#include "kube/live_owner.h"
#include "tests/control/rig.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

using absl::Hours;
using absl::Minutes;
using absl::Seconds;

// One node that is needed, and one whose pod would fit on it.
void AddIdleNode(Rig& rig, const std::vector<kube::Pod>& pods = {App("web", "1")}) {
  rig.plan.Group("a", 8, 0.1);
  rig.plan.Node("busy", "a", {App("db", "5")});
  rig.plan.Node("idle", "a", pods);
}

TEST_CASE("new pods start a cycle when they pause, and at the latest after the maximum") {
  Rig rig;
  rig.options.pace.scan_interval = Minutes(1);
  rig.Start();
  rig.RunFor(Seconds(5));
  const absl::Time first = rig.clock.now;
  rig.loop->NoticePendingPod();
  CHECK(rig.loop->Due() == first + Seconds(1));
  for (int i = 0; i < 19; ++i) {
    rig.clock.now += absl::Milliseconds(500);
    rig.loop->NoticePendingPod();
  }
  CHECK(rig.loop->Due() == first + Seconds(10));
}

TEST_CASE("nothing grows on a stale view, or for a pod that its scheduler has not refused") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(1, App("web", "3"));
  rig.Start();
  int expected = 0;
  SECTION("stale") { rig.cluster.fresh = absl::UnavailableError("the watch is behind"); }
  SECTION("untried") { rig.cluster.state.objects.pods[0].marked_unschedulable = false; }
  SECTION("untried, but its scheduler is bypassed") {
    rig.cluster.state.objects.pods[0].marked_unschedulable = false;
    rig.options.bypassed_schedulers = {"default-scheduler"};
    rig.Restart();
    expected = 1;
  }
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("a") == expected);
}

TEST_CASE("a program's own quotas bind beside the cluster's, and stop the loop while they fail") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Quota("cap", "", {}, {{"nodes", Q("4")}});
  rig.plan.Pending(9, App("web", "3"));
  const auto cap = [](const char* nodes) {
    return kube::CapacityQuota{.meta = {.name = "cap"}, .hard = {{"nodes", Q(nodes)}}};
  };
  absl::StatusOr<std::vector<kube::CapacityQuota>> own = absl::UnavailableError("down");
  SECTION("unreadable") {}
  SECTION("named twice") { own = std::vector{cap("1"), cap("9")}; }
  rig.options.own_quotas = [&] { return own; };
  rig.Start();
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("a") == 0);
  CHECK(rig.Count("OwnQuotasUnreadable") == 1);

  own = std::vector{cap("2")};
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("a") == 2);
  own = std::vector{cap("9")};
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("a") == 4);
  CHECK(rig.cluster.state.objects.quotas.size() == 1);
}

TEST_CASE("a group whose target is absurd stops only itself, and is charged for it") {
  Rig rig;
  rig.plan.Group("absurd", 4, 0.1, {{"capped", "yes"}});
  rig.plan.Group("beside", 4, 0.2, {{"capped", "yes"}});
  rig.plan.Group("free", 4, 0.3);
  rig.plan.Quota("cap", "capped", {{"nodes", Q("100")}});
  rig.plan.Pending(1, App("web", "3"));
  rig.cloud.absurd_group = "absurd";
  rig.Start();
  rig.RunFor(Minutes(20));
  CHECK(rig.Size("absurd") == 0);
  CHECK(rig.Size("beside") == 0);
  CHECK(rig.Size("free") == 1);
}

TEST_CASE("more is bought for the same pods only once the scheduler has caught up") {
  Rig rig;
  rig.options.pace.scan_interval = Seconds(1);
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(8, App("web", "2"));
  rig.on_boot = [](kube::Node& node) {
    node.allocatable["cpu"] = Q("3");  // As if scattered pods had taken the rest.
    return true;
  };
  rig.Start();
  while (rig.cluster.state.objects.nodes.empty()) rig.RunFor(Seconds(1));
  std::vector<kube::Pod>& pods = rig.cluster.state.objects.pods;
  for (size_t bound = 0; bound < 4; ++bound) {
    pods[bound].node_name = rig.cluster.state.objects.nodes.at(bound).meta.name;
    rig.RunFor(Seconds(2));
    CHECK(rig.Size("a") == 4);
  }
  rig.RunFor(Seconds(3));
  CHECK(rig.Size("a") == 8);
}

TEST_CASE("pods whose group refuses to grow do not wait for the scheduler to catch up") {
  Rig rig;
  rig.options.pace.scan_interval = Seconds(1);
  rig.plan.Group("cheap", 4, 0.1);
  rig.plan.Group("dear", 4, 0.2);
  rig.plan.Pending(8, App("web", "2"));
  rig.Start();
  rig.cloud.full_group = "cheap";
  for (size_t gone = 0; gone < 4; ++gone) {
    rig.RunFor(Seconds(1));
    rig.cluster.state.objects.pods.pop_back();
  }
  CHECK(rig.Size("dear") > 0);
}

TEST_CASE("a group that is slow to read holds up few turns") {
  Rig rig;
  rig.plan.Group("quick", 4, 0.1);
  rig.plan.Group("slow", 4, 0.2);
  std::map<std::string, int> reads;
  rig.cloud.before_target = [&](const std::string& group) {
    ++reads[group];
    if (group == "slow") rig.clock.now += Seconds(5);
  };
  rig.Start();
  rig.RunFor(Minutes(10));
  CHECK(reads["quick"] >= 60);
  CHECK(reads["slow"] >= 5);
  CHECK(reads["slow"] <= 12);
}

TEST_CASE("a plugin that starts one machine a call is waited for once, and gets to the size") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(6, App("web", "3"));
  rig.cloud.most_per_increase = 1;
  rig.on_boot = [](kube::Node&) { return false; };
  rig.Start();
  rig.RunFor(Minutes(2));
  CHECK(rig.cloud.increases == 1);  // The rest may be coming one by one.
  rig.RunFor(Minutes(2));
  CHECK(rig.Size("a") == 6);
  CHECK(rig.cloud.increases == 6);
}

TEST_CASE("an instance that never registers is deleted, and another group is tried") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Group("b", 4, 0.2);
  rig.plan.Pending(1, App("web", "3"));
  rig.on_boot = [](kube::Node&) { return false; };
  rig.Start();
  rig.RunFor(Minutes(14));
  CHECK(std::pair(rig.Size("a"), rig.Size("b")) == std::pair(1, 0));
  rig.RunFor(Minutes(2));
  CHECK(std::pair(rig.Size("a"), rig.Size("b")) == std::pair(0, 1));
  CHECK(rig.Count("ScaleUpTimedOut") == 1);
}

TEST_CASE("an unregistered instance that cannot be deleted is reported as that") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(1, App("web", "3"));
  rig.on_boot = [](kube::Node&) { return false; };
  rig.cloud.delete_answer = absl::UnknownError("Not implemented");
  rig.Start();
  rig.RunFor(Minutes(18));
  CHECK(rig.Count("DeleteUnregisteredFailed") > 0);
  CHECK(rig.Count("ScaleDownFailed") == 0);
}

TEST_CASE("no instance is deleted as unregistered while a Node could be it") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("n", "a", {App("db", "3")});
  SECTION("IDs are not provider IDs") {
    rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) { list.at(0).id = "vm-17"; };
  }
  SECTION("the list is always empty") {
    rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) { list.clear(); };
  }
  SECTION("machines that are switched off are listed as running") {
    rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) {
      list.push_back({"spare", cloudprovider::Instance::State::kRunning});
    };
  }
  rig.Start();
  rig.RunFor(Minutes(50));
  CHECK(rig.cloud.deletes + rig.cloud.decreases + rig.Count("ScaleUpTimedOut") == 0);
  CHECK(rig.cloud.claims <= 2);  // Once for the node, and once to see whether it claims any.
}

TEST_CASE("a plugin that cannot shrink is reported, and is asked ever less often") {
  Rig rig;
  AddIdleNode(rig, {});
  SECTION("no DeleteNodes") { rig.cloud.delete_answer = absl::UnknownError("Not implemented"); }
  SECTION("DeleteNodes does nothing") { rig.cloud.delete_answer = absl::OkStatus(); }
  SECTION("DeleteNodes leaves the target, and so does DecreaseTargetSize") {
    rig.cloud.delete_keeps_target = true;
  }
  rig.Start();
  rig.RunFor(Hours(6));
  CHECK(rig.Count("ScaleDownFailed") > 0);
  CHECK(rig.cloud.deletes + rig.cloud.decreases < 20);
  CHECK(rig.cloud.increases == 0);
}

TEST_CASE("a node goes once it has been unneeded for long enough, smallest pod first") {
  Rig rig;
  kube::Pod logs = App("logs", "100m");
  logs.meta.controller->kind = "DaemonSet";
  kube::Pod slow = App("slow", "2");
  slow.spec.termination_grace_seconds = 3600;
  AddIdleNode(rig, {logs, slow, App("web", "1")});
  rig.Start();
  rig.RunFor(Minutes(9));
  CHECK(rig.cluster.Find("idle")->taints.at(0).key == "DeletionCandidateOfClusterAutoscaler");
  CHECK(rig.cluster.evicted.empty());
  rig.RunFor(Minutes(2));
  CHECK(rig.cluster.evicted == Words{"web:30", "slow:600", "logs:30"});
  CHECK(rig.Size("a") == 1);
}

TEST_CASE("a drain that cannot evict is undone, but for a cordon that was someone else's") {
  Rig rig;
  AddIdleNode(rig);
  const bool cordoned = rig.plan.state.objects.nodes[1].unschedulable = GENERATE(false, true);
  rig.cluster.eviction = absl::ResourceExhaustedError("the budget is spent");
  rig.Start();
  rig.RunFor(Minutes(11));
  REQUIRE(rig.IsTainted("idle"));
  CHECK(rig.cluster.Find("idle")->unschedulable);
  rig.Restart();
  rig.RunFor(Minutes(3));
  CHECK(!rig.IsTainted("idle"));
  CHECK(rig.cluster.Find("idle")->unschedulable == cordoned);
  CHECK(absl::c_count_if(rig.cluster.events, [](const autoscaler::Event& event) {
          return event.kind == "Pod" && event.reason == "ScaleDownFailed";
        }) == 1);
  CHECK(rig.Size("a") == 2);
}

TEST_CASE("a live pod whose controller is gone keeps its node") {
  kube::Pod pod = App("web", "1");
  pod.meta.annotations[kube::kListedOwnerMark] = "";
  Rig rig;
  int size = 2;
  SECTION("a ReplicaSet") {}
  SECTION("a DaemonSet") { pod.meta.controller->kind = "DaemonSet"; }
  SECTION("even if it is safe to evict") {
    pod.meta.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "true";
  }
  SECTION("but not if the controller is there") {
    rig.plan.state.objects.workloads = {
        {.meta = {.name = "web", .namespace_name = "shop"}, .kind = "ReplicaSet"}};
    size = 1;
  }
  SECTION("nor if any controller will do") {
    rig.options.plan.drain.skip_custom_controllers = false;
    size = 1;
  }
  AddIdleNode(rig, {pod});
  rig.Start();
  rig.RunFor(Minutes(15));
  CHECK(rig.Size("a") == size);
}

TEST_CASE("a limit that holds a group back shows in each cycle, until no pod waits") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Pending(3, App("web", "3"));
  const bool by_quota = GENERATE(false, true);
  if (by_quota) rig.plan.Quota("cap", "", {{"cpu", Q("4")}});
  if (!by_quota) rig.options.plan.totals.max_nodes = 1;
  rig.Start();
  rig.loop.emplace(
      rig.cluster, rig.cloud, rig.clock, rig.options,
      autoscaler::Loop::Live{.dry_run = false, .reports = true, .concurrent_reads = 1});
  rig.RunFor(Seconds(40));
  CHECK(rig.loop->status()->limited_groups ==
        std::map<std::string, int64_t>{{by_quota ? "cpu" : "nodes", 1}});
  CHECK(rig.Count("MaxNodesTotalReached") == (by_quota ? 0 : 1));

  rig.cluster.state.objects.pods.clear();
  rig.RunFor(Seconds(10));
  CHECK(rig.loop->status()->limited_groups.empty());
}

TEST_CASE("a removal is checked again just before evicting") {
  Rig rig;
  AddIdleNode(rig);
  rig.Start();
  while (!rig.IsTainted("idle")) rig.RunFor(Seconds(1));
  rig.cluster.state.objects.pods[0].spec.containers[0].requests["cpu"] = Q("8");
  rig.RunFor(Minutes(1));
  CHECK(rig.cluster.evicted.empty());
  CHECK(!rig.IsTainted("idle"));
}

TEST_CASE("a drain is undone if a pod comes to the node meanwhile") {
  Rig rig;
  AddIdleNode(rig);
  rig.cluster.eviction = absl::ResourceExhaustedError("not yet");
  rig.Start();
  rig.RunFor(Minutes(11));
  REQUIRE(rig.IsTainted("idle"));
  rig.cluster.state.objects.pods.push_back(App("stowaway", "1"));
  rig.cluster.state.objects.pods.back().node_name = "idle";
  rig.cluster.eviction = absl::OkStatus();
  rig.RunFor(Seconds(20));
  CHECK(rig.cluster.evicted.empty());
  CHECK(!rig.IsTainted("idle"));
}

TEST_CASE("a node that the plugin lists under another ID and disowns is not deleted") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("n", "a", {App("db", "3")});
  rig.plan.Group("b", 4, 0.1);  // That its IDs match says nothing of the other's.
  rig.plan.Node("m", "b", {App("db", "3")});
  rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) {
    if (list.at(0).id == "test://n") list[0].id = "vm-17";
  };
  rig.cloud.disowns_all = true;
  rig.Start();
  rig.RunFor(Hours(2));
  CHECK(rig.cloud.deletes + rig.cloud.decreases == 0);
}

TEST_CASE("Nodes that outlive their instances hold no quota and halt nothing") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  std::vector<cloudprovider::NodeRef> lost;
  for (const char* name : {"n1", "n2", "n3", "n4"})
    lost.push_back({.name = rig.plan.Node(name, "a", {App("db", "4")}).meta.name});
  rig.plan.Quota("all", "", {}, {{"nodes", Q("4")}});
  rig.plan.Pending(1, App("web", "3"));
  rig.nodes_linger = true;
  rig.Start();
  rig.RunFor(Seconds(20));
  REQUIRE(rig.real.DeleteNodes("a", lost).ok());
  rig.RunFor(Seconds(20));
  CHECK(rig.Size("a") == 0);  // They are still ready.
  for (kube::Node& node : rig.cluster.state.objects.nodes) node.ready = false;
  rig.RunFor(Seconds(20));
  CHECK(rig.Size("a") == 4);
}

TEST_CASE("an unreachable Node that was never listed holds quota, unless it has a group's labels") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1, {{"pool", "a"}});
  rig.plan.Quota("all", "", {}, {{"nodes", Q("1")}});
  rig.plan.Pending(1, App("web", "3"));
  rig.nodes_linger = true;
  rig.Start();
  kube::Node& node =
      rig.cluster.state.objects.nodes.emplace_back(*rig.plan.state.groups[0].node_template);
  node.meta.name = "old";
  node.provider_id = "test://old";
  node.ready = false;
  node.taints = {{"node.kubernetes.io/unreachable"}};
  const bool is_like_the_group = GENERATE(false, true);
  if (!is_like_the_group) node.meta.labels["pool"] = "other";
  node.meta.labels[kZone] = "another";
  rig.RunFor(Seconds(30));
  CHECK(rig.Size("a") == (is_like_the_group ? 1 : 0));
}

TEST_CASE("a deleted node that lingers does not stand in for one that is coming") {
  Rig rig;
  AddIdleNode(rig, {});
  rig.cloud.edit_list = [](QuirkyCloud::InstanceList& list) { list.clear(); };
  rig.nodes_linger = true;
  rig.Start();
  rig.RunFor(Minutes(11));
  REQUIRE(rig.Size("a") == 1);
  rig.cluster.state.objects.pods.push_back(App("web", "7"));
  rig.cluster.state.objects.pods.back().marked_unschedulable = true;
  rig.RunFor(Seconds(50));
  CHECK(rig.Size("a") == 2);
}

TEST_CASE("a roll that a hard limit blocks says so, once") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("n", "a", {App("web", "3")}).meta.labels["image"] = "old";
  rig.plan.Quota("all", "", {}, {{"nodes", Q("1")}});
  rig.options.plan.replace.roll = Select("image=old");
  rig.Start();
  rig.RunFor(Minutes(20));
  CHECK(rig.Count("RollBlocked") == 1);
}

TEST_CASE("a predecessor's deletion taint is removed") {
  Rig rig;
  AddIdleNode(rig);
  rig.plan.state.objects.nodes[0].taints = {{"ToBeDeletedByClusterAutoscaler"}};
  rig.Start();
  rig.RunFor(Seconds(1));
  CHECK(!rig.IsTainted("busy"));
}

TEST_CASE("a cluster with too many unready nodes is left alone") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Group("b", 4, 0.1);
  for (const char* name : {"n1", "n2", "n3", "n4"}) rig.plan.Node(name, "a").ready = false;
  rig.plan.Pending(1, App("web", "3"));
  rig.Start();
  rig.RunFor(Hours(1));
  CHECK(rig.cloud.increases + rig.cloud.deletes == 0);
  CHECK(rig.Count("ClusterUnhealthy") == 1);
}

TEST_CASE("a group whose nodes come up unlike their template is not bought from again and again") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Group("b", 4, 0.2);
  rig.plan.Pending(1, App("web", "3"));
  rig.on_boot = [](kube::Node& node) {
    if (node.meta.labels.at("plimsoll/node-group") == "a") node.taints = {{"surprise"}};
    return true;
  };
  rig.Start();
  rig.RunFor(Minutes(3));
  CHECK(std::pair(rig.Size("a"), rig.Size("b")) == std::pair(1, 1));
  CHECK(rig.Count("ScaleUpIneffective") == 1);
}

TEST_CASE("a workload that needed a node just after it was moved is left alone for a while") {
  Rig rig;
  AddIdleNode(rig);
  rig.Start();
  rig.RunFor(Minutes(11));
  REQUIRE(rig.Size("a") == 1);

  std::vector<kube::Pod>& pods = rig.cluster.state.objects.pods;
  pods.push_back(App("web", "4"));
  pods.back().marked_unschedulable = true;
  const bool quota_puts_it_off = GENERATE(false, true);
  if (quota_puts_it_off) {
    rig.plan.Quota("all", "", {}, {{"nodes", Q("1")}});
    rig.cluster.state.objects.quotas = rig.plan.state.objects.quotas;
    rig.RunFor(Minutes(10));
    REQUIRE(rig.Size("a") == 1);
    rig.cluster.state.objects.quotas.clear();
  }
  rig.RunFor(Minutes(2));
  REQUIRE(rig.Size("a") == 2);
  pods.back().node_name = rig.cluster.state.objects.nodes.back().meta.name;
  pods.back().spec.containers[0].requests["cpu"] = Q("1");
  rig.RunFor(Minutes(25));
  CHECK(rig.Size("a") == 2);
  rig.RunFor(Minutes(20));
  CHECK(rig.Size("a") == 1);
}

TEST_CASE("a roll stops for good if a new node still matches") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  for (const char* name : {"n1", "n2", "n3"})
    rig.plan.Node(name, "a", {App("web", "3")}).meta.labels["image"] = "old";
  rig.options.plan.replace.roll = Select("image=old");
  rig.options.plan.scale_down.enabled = false;
  rig.on_boot = [](kube::Node& node) { return node.meta.labels.emplace("image", "old").second; };
  rig.Start();
  rig.RunFor(Minutes(10));
  rig.Restart();
  rig.RunFor(Minutes(10));
  CHECK(rig.cloud.increases == 1);
  CHECK(rig.Count("RollStopped") == 1);
}

TEST_CASE("the pods of several replacements are evicted in one line, largest first") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("n0", "a", {App("first", "4")}).meta.labels["image"] = "old";  // Goes alone.
  rig.plan.Node("n1", "a", {App("tiny", "500m"), App("huge", "3")}).meta.labels["image"] = "old";
  rig.plan.Node("n2", "a", {App("small", "1"), App("large", "2")}).meta.labels["image"] = "old";
  rig.options.plan.replace.roll = Select("image=old");
  rig.options.plan.scale_down.enabled = false;
  rig.options.disruption.max_replacements = 100;
  rig.Start();
  rig.RunFor(Minutes(10));
  CHECK(rig.Count("ReplacedNodes") == 3);
  CHECK(rig.cluster.evicted == Words{"first:30", "huge:30", "large:30", "small:30", "tiny:30"});
}

TEST_CASE("a restart with a flag turned off stops the drain that is under way") {
  const std::string flag = GENERATE("scale-down", "roll");
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("busy", "a", {App("db", "2500m")});
  rig.plan.Node("n", "a", {App("web", flag == "roll" ? "3" : "1")}).meta.labels["image"] = "old";
  if (flag == "roll") rig.options.plan.replace.roll = Select("image=old");
  rig.options.eviction.max_eviction_time = absl::Hours(1);
  rig.cluster.eviction = absl::ResourceExhaustedError("the PodDisruptionBudget is spent");
  rig.Start();
  rig.RunFor(Minutes(12));
  REQUIRE(rig.IsTainted("n"));

  rig.cluster.eviction = absl::OkStatus();
  rig.options.plan.replace.roll.reset();
  rig.options.plan.scale_down.enabled = false;
  rig.Restart();
  rig.RunFor(Minutes(5));
  CHECK(rig.cluster.evicted.empty());
  CHECK(!rig.IsTainted("n"));
  CHECK(!rig.cluster.Find("n")->unschedulable);
  CHECK(rig.Size("a") == 2);
}

TEST_CASE("a pod that stays terminating holds its drain only for the grace that it was given") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("n", "a", {App("web", "1")});
  kube::Pod& pod = rig.plan.state.objects.pods.back();
  pod.spec.termination_grace_seconds = 86400;
  pod.meta.deleted = rig.clock.now + absl::Hours(24);
  rig.options.eviction.max_grace_seconds = 120;
  rig.Start();
  rig.RunFor(Minutes(12));
  CHECK(rig.Size("a") == 1);
  rig.RunFor(Minutes(2));
  CHECK(rig.Size("a") == 0);
}

TEST_CASE("a replacement whose old node will not drain is undone") {
  Rig rig;
  rig.plan.Group("a", 4, 0.1);
  rig.plan.Node("n", "a", {App("web", "3")}).meta.labels["image"] = "old";
  rig.options.plan.replace.roll = Select("image=old");
  rig.cluster.eviction = absl::ResourceExhaustedError("the budget is spent");
  rig.Start();
  rig.RunFor(Minutes(10));
  REQUIRE(rig.Size("a") == 2);
  rig.RunFor(Minutes(9));
  CHECK(rig.Count("ReplacementUndone") == 1);
  CHECK(rig.Size("a") == 1);
  CHECK(!rig.IsTainted("n"));
  CHECK(!rig.cluster.Find("n")->unschedulable);
}

}  // namespace
}  // namespace plimsoll::story
