"""Growing, shrinking and rolling, with only the rights that the chart grants."""

import yaml

from cluster import NODES, PODS, QUOTAS, STATUS_MAP, wait_for
from harness import group, node, quota
from story import BUDGETS, LONG_LEASE, LiveTest, workload


def budget(app, **spec):
    spec["selector"] = {"matchLabels": {"app": app}}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


class ScalingTest(LiveTest):
    def test_a_deployment_grows_until_its_quota_binds_and_shrinks_again(self):
        self.start_plugin("--boot-delay=4s")
        self.cluster.create(quota("tight", resources={"cpu": 12}), quota("roomy", resources={"nodes": 50}))
        self.cluster.create(workload("web", 0))
        autoscaler = self.start_autoscaler()
        self.eventually(lambda: self.usage("tight"), {"used": {"cpu": "0"}})

        self.scale("web", 5)
        wait_for("upcoming nodes in the status", lambda: "upcoming" in self.usage("tight"))
        self.wait_for_size(nodes=3, pods=3)
        self.eventually(lambda: self.usage("tight"), {"used": {"cpu": "12"}})
        self.eventually(lambda: self.usage("roomy"), {"used": {"nodes": "3"}})
        self.assertEqual(
            self.conditions("tight"),
            {"cluster-autoscaler.kubernetes.io/valid": "True", "Reconciled": "True", "Exceeded": "False"},
        )
        self.wait_for_event("Pod", "TriggeredScaleUp", "general")
        self.wait_for_event("ConfigMap", "ScaledUpGroup", "general")
        for message in self.wait_for_event("Pod", "NotTriggerScaleUp", "tight"):
            self.assertNotIn("roomy", message)

        self.cluster.patch(f"{QUOTAS}/tight", spec={"limits": {"resources": {"cpu": 16}}})
        self.wait_for_size(nodes=4, pods=4)

        self.scale("web", 1)
        self.wait_for_size(nodes=1, pods=1)
        self.eventually(lambda: self.usage("tight"), {"used": {"cpu": "4"}})
        self.wait_for_event("Node", "ScaleDown")
        self.assertEqual(self.plugin.target(), 1)
        self.eventually(lambda: autoscaler.metric("cluster_autoscaler_scaled_down_nodes_total"), 3)

    def test_a_drain_waits_for_the_budget(self):
        self.start_plugin()
        self.cluster.create(workload("large", 2, cpu=3))
        autoscaler = self.start_autoscaler()
        self.wait_for_size(nodes=2, pods=2)
        self.cluster.create(budget("small", maxUnavailable=0), workload("small", 2, cpu="600m"))
        self.wait_for_size(nodes=2, pods=4)

        self.scale("large", 0)
        self.wait_for_size(nodes=2, pods=2)
        guarded = {pod["metadata"]["uid"] for pod in self.cluster.items(f"{PODS}?labelSelector=app=small")}
        autoscaler.wait_for_loops(6)
        self.assertLessEqual(guarded, {pod["metadata"]["uid"] for pod in self.cluster.items(PODS)})
        self.assertEqual(self.plugin.target(), 2)

        self.cluster.patch(f"{BUDGETS}/small", spec={"maxUnavailable": 1})
        self.wait_for_size(nodes=1, pods=2)
        self.wait_for_event("Pod", "ScaleDown")
        self.assertEqual(autoscaler.metric("cluster_autoscaler_evicted_pods_total", eviction_result="succeeded"), 1)

    def start_with_two_old_nodes(self, **limits):
        """The template lacks allocatable, and says nothing of the label that marks a node as old."""
        self.start_plugin()
        self.cluster.create(quota("two", **limits), budget("web", maxUnavailable=1), workload("web", 2))
        autoscaler = self.start_autoscaler("--roll-nodes=image=old")
        self.wait_for_size(nodes=2, pods=2)
        for name in self.nodes():
            self.cluster.patch(f"{NODES}/{name}", metadata={"labels": {"image": "old"}})
        return autoscaler

    def wait_for_the_roll(self):
        self.eventually(lambda: self.nodes("image=old"), [])
        self.wait_for_size(nodes=2, pods=2)
        self.eventually(lambda: self.usage("two"), {"used": {"nodes": "2"}})
        self.wait_for_event("ConfigMap", "ReplacedNodes")

    def test_a_roll_passes_a_soft_limit_by_one_node_and_finishes(self):
        self.start_with_two_old_nodes(resources={"nodes": 2})
        peak = self.watch_peak()
        self.wait_for_the_roll()
        self.assertEqual(peak(), 3)

    def test_a_roll_at_a_hard_limit_waits_until_it_may_drain_first(self):
        autoscaler = self.start_with_two_old_nodes(hard={"resources": {"nodes": 2}})
        peak = self.watch_peak()
        wait_for("a blocked roll", lambda: self.events("ConfigMap", "RollBlocked"))
        self.assertEqual(len(self.nodes("image=old")), 2)
        autoscaler.process.terminate()
        self.start_autoscaler("--roll-nodes=image=old", "--terminate-before-launch")
        self.wait_for_the_roll()
        self.assertEqual(peak(), 2)

    def test_status_follows_nodes_between_loops(self):
        self.start_plugin()
        self.cluster.create(quota("one", resources={"nodes": 1}), node("by-hand-1"), node("by-hand-2"))
        self.start_autoscaler("--scan-interval=1h")
        self.eventually(lambda: self.usage("one"), {"used": {"nodes": "2"}})
        self.assertEqual(self.conditions("one")["Exceeded"], "True")
        self.cluster.delete(f"{NODES}/by-hand-2")
        self.eventually(lambda: self.usage("one"), {"used": {"nodes": "1"}})
        self.assertEqual(self.conditions("one")["Exceeded"], "False")

    def test_dashboards_and_probes_see_what_they_expect(self):
        self.start_plugin(groups=[group("general", maxSize=9)])
        self.cluster.create(quota("two", soft={"resources": {"nodes": 2}}, hard={"resources": {"nodes": 3}}))
        self.cluster.create(workload("web", 3))
        autoscaler = self.start_autoscaler()
        self.wait_for_size(nodes=2, pods=2)
        for name, labels, value in [
            ("cluster_autoscaler_cluster_safe_to_autoscale", {}, 1),
            ("cluster_autoscaler_nodes_count", {"state": "ready"}, 2),
            ("cluster_autoscaler_unschedulable_pods_count", {"type": "unschedulable"}, 1),
            ("cluster_autoscaler_scaled_up_nodes_total", {}, 2),
            ("plimsoll_quota_used", {"quota": "two", "resource": "nodes"}, 2),
            ("plimsoll_quota_limit", {"quota": "two", "resource": "nodes", "type": "soft"}, 2),
            ("plimsoll_quota_limit", {"quota": "two", "resource": "nodes", "type": "hard"}, 3),
        ]:
            with self.subTest(name):
                self.eventually(lambda: autoscaler.metric(name, **labels), value)
        self.assertEqual(autoscaler.fetch("/health-check"), (200, "OK"))

        def summary():
            status = yaml.safe_load(self.cluster.get(STATUS_MAP).get("data", {}).get("status", "{}"))
            health = {entry["name"]: entry["health"] for entry in status.get("nodeGroups") or []}
            return status.get("autoscalerStatus"), {
                name: (it["status"], it["nodeCounts"]["registered"]["ready"], it["cloudProviderTarget"], it["maxSize"])
                for name, it in health.items()
            }

        self.eventually(summary, ("Running", {"general": ("Healthy", 2, 2, 9)}))

    def test_sigterm_hands_over_without_waiting_for_the_lease(self):
        self.start_plugin()
        first = self.start_autoscaler(*LONG_LEASE)
        holder = wait_for("a leader", self.leader)
        standby = self.start_autoscaler(*LONG_LEASE)
        self.assertEqual(standby.fetch("/health-check"), (200, "OK"))
        first.wait_for_loops(2)
        self.assertEqual((self.leader(), standby.loops()), (holder, 0))

        first.process.terminate()
        self.assertEqual(first.process.wait(60), 0)
        self.cluster.create(workload("web", 1))
        self.wait_for_size(nodes=1, pods=1)
        self.assertNotIn(self.leader(), ("", holder))
