"""Spend caps and DisruptionPolicies on a real control plane, with only the rights that the chart grants."""

import itertools
import subprocess
from datetime import datetime, timedelta, timezone

from cluster import NODES, PODS, QUOTAS, ApiError, load, path_of, wait_for
from harness import group, node, quota
from objects import exempting, policy
from story import POLICY_CRD, LiveTest, chart_rbac, workload

POLICIES = "/apis/autoscaling.plimsoll.dev/v1/disruptionpolicies"
ROLL = {"matching": {"matchLabels": {"image": "old"}}}
# Any cycle that comes sooner is one that a change of policy started.
SLOW_SCAN = "--scan-interval=1h"


class PolicyTest(LiveTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.cluster.create(*load(POLICY_CRD))
        wait_for("the CRD to be served", lambda: cls.cluster.get(POLICIES))

    def setUp(self):
        super().setUp()
        self.addCleanup(self.cluster.delete, POLICIES)

    def start_with_old_nodes(self, count, *flags):
        labels = {"plimsoll/node-group": "general", "image": "old"}
        members = [node(f"old-{i}", labels | {"kubernetes.io/hostname": f"old-{i}"}) for i in range(count)]
        self.start_plugin(*flags, groups=[group("general", {"image": "new"}), *members])
        self.cluster.create(workload("web", count))
        self.wait_for_size(nodes=count, pods=count)

    def policy_status(self, *keys):
        status = self.cluster.get(f"{POLICIES}/policy").get("status", {})
        return [status.get(key) for key in keys]

    def pause(self, paused):
        self.cluster.patch(f"{POLICIES}/policy", spec={"paused": paused})

    def marked(self):
        """The nodes that are tainted or cordoned."""
        specs = {each["metadata"]["name"]: each["spec"] for each in self.cluster.items(NODES)}
        return [name for name, spec in specs.items() if spec.get("taints") or spec.get("unschedulable")]

    def draining(self):
        return [name for name in self.marked() if name.startswith("old")]

    def uids(self):
        return {pod["metadata"]["uid"] for pod in self.cluster.items(PODS)}

    def kubectl(self, *words):
        return subprocess.check_output(["kubectl", f"--kubeconfig={self.cluster.kubeconfig}", *words], text=True)

    def test_a_spend_cap_binds_and_is_raised_and_follows_the_prices(self):
        self.start_plugin()
        sheet = self.write("prices.csv", "pool;pricePerHour\ngeneral;0,10 €\n")
        self.cluster.create(quota("spend", hard={"pricePerHour": "0.3"}), workload("web", 6))
        peak, autoscaler = self.watch_peak(), self.start_autoscaler(f"--prices={sheet}")
        self.wait_for_size(nodes=3, pods=3)
        self.wait_for_event("Pod", "NotTriggerScaleUp", "limits pricePerHour to 0.3")
        self.eventually(lambda: self.status("spend")["used"].get("pricePerHour"), "0.3")
        self.assertIn("pricePerHour 0.3/0.3 (hard)", self.kubectl("get", "cq"))
        self.assertEqual(autoscaler.metric("plimsoll_quota_used", resource="pricePerHour"), 0.3)
        self.assertEqual(autoscaler.metric("plimsoll_launch_requested_nodes_total", reason="PendingPods"), 3)
        self.assertEqual(peak(), 3)

        self.cluster.patch(f"{QUOTAS}/spend", spec={"limits": {"hard": {"pricePerHour": "0.5"}}})
        self.wait_for_size(nodes=5, pods=5)

        sheet.write_text("pool,pricePerHour\ngeneral,0.2\n", encoding="utf-8")
        self.eventually(lambda: self.conditions("spend")["Exceeded"], "True")
        sheet.write_text("pool,pricePerHour\ngeneral,\n,0.01\n", encoding="utf-8")
        self.eventually(lambda: autoscaler.metric("plimsoll_quota_price_unknown", quota="spend"), 1)
        self.wait_for_event("ConfigMap", "NotTriggerScaleUp", "no price is known")
        autoscaler.wait_for_log("prices.csv: row 2: has no price")
        self.assertEqual((self.plugin.target(), self.running()), (5, 5))

    def test_a_pause_stops_a_roll_with_no_scan_and_it_resumes(self):
        self.start_with_old_nodes(3)
        before = self.uids()
        self.cluster.create(policy(replace=ROLL), exempting(quota("full", hard={"resources": {"nodes": 3}}), "Drifted"))
        first = self.start_autoscaler(SLOW_SCAN, "--node-delete-delay-after-taint=1h")
        wait_for("the new node", lambda: self.nodes("image=new"))
        ages = itertools.count(1)

        def after_a_change():
            self.cluster.patch(f"{POLICIES}/policy", spec={"minNodeAge": f"{next(ages)}s"})
            return self.draining()

        wait_for("a node to be tainted", after_a_change)

        self.pause(True)
        self.eventually(self.draining, [])
        self.eventually(lambda: self.policy_status("due", "underWay", "allowed", "waitingFor"), [3, 0, 0, "Paused"])
        self.assertEqual(self.uids(), before)

        first.kill()
        second = self.start_autoscaler()
        self.wait_for_size(nodes=3, pods=3)
        self.pause(False)
        self.eventually(lambda: self.policy_status("done", "due", "underWay", "waitingFor"), [3, 0, 0, None])
        self.wait_for_size(nodes=3, pods=3)
        self.assertEqual(self.nodes("image=old"), [])
        self.assertEqual(second.metric("plimsoll_roll_nodes", policy="policy", state="done"), 3)
        self.wait_for_event("ConfigMap", "ScaledUpGroup", "(Drifted)")
        self.assertRegex(self.kubectl("get", "disruptionpolicies"), r"policy +3 +3 +0 +0 +3 +false +True")

    def test_a_window_that_closes_in_mid_roll_leaves_no_node_tainted(self):
        self.start_with_old_nodes(2)
        before = self.uids()
        self.cluster.create(policy(replace=ROLL))
        autoscaler = self.start_autoscaler("--node-delete-delay-after-taint=15s")
        wait_for("a node to be tainted", self.draining)
        soon = datetime.now(timezone.utc) + timedelta(seconds=3)
        windows = [{"action": "Allow", "until": soon.isoformat(timespec="seconds")}]
        windows.append({"action": "Allow", "from": "2100-01-01T00:00:00Z"})
        self.cluster.patch(f"{POLICIES}/policy", spec={"windows": windows})

        self.eventually(lambda: self.policy_status("waitingFor", "nextWindow"), ["Window", "2100-01-01T00:00:00Z"])
        self.eventually(lambda: (self.marked(), len(self.nodes())), ([], 2))
        autoscaler.wait_for_loops()
        self.assertEqual((self.marked(), self.uids(), self.plugin.target()), ([], before, 2))

    def test_a_budget_per_period_outlasts_a_change_of_leader(self):
        self.start_with_old_nodes(2)
        self.cluster.create(policy(replace=ROLL, budgets=[{"nodes": 1, "per": "1h"}]))
        first = self.start_autoscaler()
        self.eventually(lambda: self.policy_status("done", "due", "waitingFor"), [1, 1, "Budget"])
        second = self.start_autoscaler()
        first.kill()
        second.wait_for_loops(4)
        self.assertEqual(second.metric("plimsoll_roll_waiting", reason="Budget"), 1)
        self.assertEqual((len(self.nodes("image=old")), self.policy_status("done", "underWay")), (1, [1, 0]))

    def test_a_policy_that_is_invalid_or_unreadable_pauses_its_nodes(self):
        self.start_with_old_nodes(1)
        window = {"action": "Allow", "schedule": "* * * * *", "duration": "1h", "timeZone": "Europe/Berln"}
        self.cluster.create(policy(replace=ROLL, windows=[window]))
        first = self.start_autoscaler("--roll-nodes=image=old")
        self.wait_for_event("ConfigMap", "DisruptionPolicyInvalid", "Europe/Berln")
        self.eventually(lambda: self.policy_status("waitingFor"), ["Invalid"])
        first.kill()

        self.cluster.delete(POLICIES)
        rbac = chart_rbac("older")
        for role in (item for item in rbac if item["kind"] == "ClusterRole"):
            role["rules"] = [rule for rule in role["rules"] if rule["apiGroups"] != ["autoscaling.plimsoll.dev"]]
        for item in rbac:
            self.addCleanup(self.cluster.delete, path_of(item))
        second = self.start_autoscaler("--roll-nodes=image=old", account=self.cluster.account(rbac))
        self.wait_for_event("ConfigMap", "MissingRBACRule", "disruptionpolicies")
        self.scale("web", 2)
        self.wait_for_size(nodes=2, pods=2)
        second.wait_for_loops()
        self.assertEqual((self.nodes("image=old"), self.marked(), self.plugin.target()), (["old-0"], [], 2))

    def test_the_crds_refuse_what_they_can(self):
        window = {"action": "Deny", "schedule": "@daily", "duration": "1h"}
        for bad in [
            *(quota("q", hard={"pricePerHour": price}) for price in ("$4", "4,5", -1, "40m", "0.0000001")),
            quota("q", soft={"pricePerHour": "4.5"}, hard={"pricePerHour": 4}),
            exempting(quota("q"), "Drift"),
            *(policy(budgets=[{"nodes": nodes}]) for nodes in (-1, "101%", "some")),
            *(policy(windows=[window | slip]) for slip in ({"schedule": "0 2 * *"}, {"duration": "1d"})),
            policy(windows=[{"action": "Deny"}]),
            policy(windows=[{"action": "Deny", "from": "2027-01-02T00:00:00Z", "until": "2027-01-01T00:00:00Z"}]),
        ]:
            with self.subTest(bad["spec"]), self.assertRaisesRegex(ApiError, "^422"):
                self.cluster.create(bad)
