"""examples/cpp/autoscaler with its own provider. Its `power` program does the counting."""

import shlex
import signal
import tempfile
from pathlib import Path

from cluster import PODS, wait_for
from harness import BIN, ROOT, node, quota
from programs import Autoscaler
from story import QUICK, LiveTest, workload

# It waits while the file `hold` is there. The autoscaler's death does not end it.
POWER = """#!/bin/sh
cd "$(dirname "$0")"
echo "$@" >>switched
while [ -e hold ]; do sleep 0.1; done
KUBECONFIG={kubeconfig} KUBECACHEDIR=cache exec {pretend} "$@"
"""


class EmbeddedTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.rack = Path(self.enterContext(tempfile.TemporaryDirectory()))
        paths = {"kubeconfig": self.cluster.kubeconfig, "pretend": ROOT / "examples/cpp/rack/pretend-power"}
        (self.rack / "power").write_text(POWER.format(**{key: shlex.quote(str(path)) for key, path in paths.items()}))
        (self.rack / "power").chmod(0o700)
        (self.rack / "switched").touch()

    def start(self, *flags):
        command = ["env", f"RACK={self.rack}", BIN / "example-autoscaler", f"--kubeconfig={self.chart_account}"]
        return self.keep(Autoscaler(*command, *QUICK, *flags))

    def switched(self):
        return (self.rack / "switched").read_text().splitlines()

    def bound(self):
        return len(self.cluster.items(f"{PODS}?fieldSelector=spec.nodeName!="))

    def set_max_nodes(self, text):
        (self.rack / "next").write_text(text)
        (self.rack / "next").replace(self.rack / "max-nodes")

    def limit_by_capacity_quota(self):
        self.cluster.create(quota("four", hard={"resources": {"nodes": 4}}))

    def want(self, pods, cpu=12):
        self.cluster.create(workload("web", pods, cpu=cpu))
        self.wait_for_the_scheduler(pods)

    def assert_holds_at(self, count, autoscaler):
        self.eventually(self.bound, count)
        autoscaler.wait_for_loops()
        self.assertEqual(sorted(self.switched()), [f"on new {slot}" for slot in range(count)])

    def start_inside_a_call(self, *flags):
        """It has asked for four machines, and the rack shows one."""
        (self.rack / "hold").touch()
        self.want(8)
        autoscaler = self.start(*flags)
        wait_for("the first machine", self.switched)
        return autoscaler

    def kill_inside_a_call(self):
        # The three that never come count until these have passed, and are then asked for again.
        waits = ["--max-node-provision-time=12s", "--cloud-settle-time=3s", "--initial-node-group-backoff-duration=1s"]
        self.start_inside_a_call(*waits).kill()
        second = self.start(*waits)
        (self.rack / "hold").unlink()
        self.assert_holds_at(4, second)

    def change_leader_inside_a_call(self):
        first = self.start_inside_a_call()
        holder = self.leader()
        first.process.send_signal(signal.SIGSTOP)
        second = self.start()
        wait_for("another leader", lambda: self.leader() not in ("", holder))
        (self.rack / "hold").unlink()
        self.assert_holds_at(1, second)  # Only the ledger shows the three that may yet come.
        first.process.send_signal(signal.SIGCONT)
        self.assert_holds_at(4, second)

    def test_a_capacity_quota_holds_through_kill(self):
        self.limit_by_capacity_quota()
        self.kill_inside_a_call()
        self.eventually(lambda: self.usage("four"), {"used": {"nodes": "4"}})

    def test_its_own_quota_holds_through_kill(self):
        self.set_max_nodes("4")
        self.kill_inside_a_call()
        self.wait_for_event("Pod", "NotTriggerScaleUp", "own/power")

    def test_a_capacity_quota_holds_through_a_change_of_leader(self):
        self.limit_by_capacity_quota()
        self.change_leader_inside_a_call()

    def test_its_own_quota_holds_through_a_change_of_leader(self):
        self.set_max_nodes("4")
        self.change_leader_inside_a_call()

    def test_its_own_quota_is_followed_and_stops_it_while_unreadable(self):
        self.set_max_nodes("many")
        self.want(4)
        autoscaler = self.start()
        autoscaler.wait_for_log("max-nodes must hold a count")
        self.assert_holds_at(0, autoscaler)
        for count in 1, 2:
            self.set_max_nodes(str(count))
            self.assert_holds_at(count, autoscaler)

    def test_its_node_filter_keeps_a_node_out_of_the_quota(self):
        self.limit_by_capacity_quota()
        self.cluster.create(node("counted"), node("left-out", {"example.com/virtual": "true"}))
        self.want(8)
        self.assert_holds_at(3, self.start())

    def test_its_expander_chooses_and_it_serves_metrics_and_scales_down(self):
        self.want(1, cpu=3)  # An old machine would do, and wastes less.
        autoscaler = self.start()
        self.assert_holds_at(1, autoscaler)
        self.assertEqual(autoscaler.metric("cluster_autoscaler_scaled_up_nodes_total"), 1)
        self.assertEqual(autoscaler.fetch("/health-check")[0], 200)

        self.scale("web", 0)
        self.eventually(lambda: self.cluster.delete(PODS) or self.nodes(), [])  # No kubelet ends the pod.
        self.assertEqual(self.switched(), ["on new 0", "off new 0"])
        self.eventually(lambda: list((self.rack / "new").iterdir()), [])
