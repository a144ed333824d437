"""Pods land on the nodes that were bought for them, under the real scheduler."""

from cluster import NODES, PODS
from story import LiveTest, chart_rbac, workload


class SteeringTest(LiveTest):
    def start(self, *flags, account=None):
        """The pods fill four nodes exactly, and the scheduler alone would spread the small ones over all four."""
        self.start_plugin("--ready-delay=4s", "--launch-gap=1s")
        self.cluster.create(workload("small", 8, cpu=1))
        self.wait_for_the_scheduler(8)
        self.cluster.create(workload("large", 2, cpu=4))
        self.wait_for_the_scheduler(10)
        return self.start_autoscaler("--scale-down-enabled=false", *flags, account=account)

    def nominated(self):
        return sum(bool(pod["status"].get("nominatedNodeName")) for pod in self.cluster.items(PODS))

    def test_the_first_purchase_holds_every_pod(self):
        autoscaler = self.start()
        self.eventually(self.running, 10)
        autoscaler.wait_for_loops()
        self.assertEqual(self.plugin.target(), 4)

    def test_a_crash_leaves_every_node_usable(self):
        autoscaler = self.start()
        self.eventually(lambda: self.nominated() > 0, True)
        autoscaler.kill()
        self.eventually(lambda: [node["spec"].get("taints", []) for node in self.cluster.items(NODES)], [[]] * 4)
        self.eventually(lambda: self.running() >= 8, True)

    def test_without_the_permission_it_says_so_once_and_scales(self):
        rules = chart_rbac("unsteered")
        for item in rules:
            if "rules" in item:
                item["rules"] = [rule for rule in item["rules"] if rule["resources"] != ["pods/status"]]
        autoscaler = self.start(account=self.cluster.account(rules))
        self.eventually(self.running, 10)
        self.assertEqual(autoscaler.log().count("Grant update on pods/status"), 1)
        self.assertEqual(self.events("ConfigMap", "MissingRBACRule"), [])
