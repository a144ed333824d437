"""Rolls and drains that meet trouble, under the real scheduler and with only the rights that the chart grants."""

import threading
from concurrent.futures import ThreadPoolExecutor

from cluster import NODES, PODS, load, wait_for
from harness import group, node, quota
from programs import Plugin
from story import DATA, LiveTest, workload

STOPPED = "plimsoll_disruption_stopped"
DRAINING = "ToBeDeletedByClusterAutoscaler"
ROLL = [
    "--roll-nodes=image=old",
    "--max-node-provision-time=5s",
    "--max-node-startup-time=3s",
    "--initial-node-group-backoff-duration=4s",
    "--max-node-group-backoff-duration=4s",
    "--scale-down-unready-time=2s",
    "--cloud-settle-time=1s",
]
NEVER_READY = "--ready-delay=1h"
NEVER_REGISTERS = "--boot-delay=1h"
TAINTED = "--extra-taint=example.com/agent-not-ready"


class DrainTest(LiveTest):
    def start_with_old_nodes(self, count, *flags):
        self.general = group("general", {"image": "new"})
        self.old = [f"old-{index}" for index in range(count)]
        labels = {"plimsoll/node-group": "general", "image": "old"}
        members = [node(name, labels | {"kubernetes.io/hostname": name}) for name in self.old]
        self.start_plugin(*flags, groups=[self.general, *members])
        self.wait_for_size(nodes=count, pods=0)

    def taints(self, name):
        return [taint["key"] for taint in self.cluster.get(f"{NODES}/{name}").get("spec", {}).get("taints", [])]

    def pods(self, selector=""):
        return self.cluster.items(f"{PODS}?labelSelector={selector}")

    def uids(self):
        return {pod["metadata"]["uid"] for pod in self.pods() if "deletionTimestamp" not in pod["metadata"]}


class BrokenImageTest(DrainTest):
    def watch_fewest_running(self):
        """The result stops the watch, and gives the fewest pods that were seen to run."""
        done = threading.Event()

        def watch():
            fewest = self.running()
            while not done.wait(0.2):
                fewest = min(fewest, self.running())
            return fewest

        watching = self.enterContext(ThreadPoolExecutor(1)).submit(watch)
        self.addCleanup(done.set)
        return lambda: done.set() or watching.result()

    def put_back_a_good_image(self):
        """The template stays as it was, as it does when only a machine image changes."""
        self.plugin.kill()
        flags = ["--boot-delay=500ms"]
        self.plugin = self.keep(Plugin(self.cluster.kubeconfig, [self.general], *flags, address=self.plugin.address))

    def stops_and_goes_on(self, fault, drains_first):
        self.start_with_old_nodes(3, fault)
        self.cluster.create(workload("web", 3))
        if drains_first:
            self.cluster.create(quota("three", hard={"resources": {"nodes": 3}}))
        self.wait_for_size(nodes=3, pods=3)
        before, peak, fewest_running = self.uids(), self.watch_peak(), self.watch_fewest_running()
        autoscaler = self.start_autoscaler(*ROLL, *(["--terminate-before-launch"] if drains_first else []))

        self.wait_for_event("ConfigMap", "RollStopped", "the roll of group general has stopped: ")
        reason = "PodsWithoutPlace" if drains_first else "NewNodeFailed"
        self.eventually(lambda: autoscaler.metric(STOPPED, node_group="general", reason=reason), 1)
        autoscaler.wait_for_loops(6)  # Past the back-off.
        spared = 2 if drains_first else 3
        self.assertEqual((len(self.nodes("image=old")), len(before & self.uids())), (spared, spared))
        self.assertEqual((fewest_running(), peak()), (spared, spared + 1))

        self.put_back_a_good_image()
        self.eventually(lambda: self.nodes("image=old"), [])
        self.wait_for_size(nodes=3, pods=3)
        self.eventually(lambda: autoscaler.metric(STOPPED), 0)

    def test_launching_first_onto_nodes_that_never_get_ready(self):
        self.stops_and_goes_on(NEVER_READY, drains_first=False)

    def test_launching_first_onto_nodes_that_stay_tainted(self):
        self.stops_and_goes_on(TAINTED, drains_first=False)

    def test_draining_first_for_nodes_that_never_register(self):
        self.stops_and_goes_on(NEVER_REGISTERS, drains_first=True)

    def test_draining_first_for_nodes_that_stay_tainted(self):
        self.stops_and_goes_on(TAINTED, drains_first=True)


class BacklogTest(DrainTest):
    def rolls_past_a_backlog(self, account):
        self.start_with_old_nodes(2, "--ready-delay=2s", "--boot-delay=200ms")
        self.cluster.create(workload("web", 4, cpu="1900m"))
        self.wait_for_size(nodes=2, pods=4)
        self.cluster.create(workload("batch", 5, cpu="3500m"))
        self.wait_for_the_scheduler(pods=9)
        self.start_autoscaler("--roll-nodes=image=old", "--max-nodes-total=2", account=account)

        self.eventually(lambda: self.nodes("image=old"), [])
        self.wait_for_size(nodes=2, pods=4)
        self.assertEqual([pod["spec"].get("nodeName") for pod in self.pods("app=batch")], [None] * 5)
        self.assertEqual(len(self.events("Node", "ReservedForReplacement")), 2)
        self.assertEqual(self.events("ConfigMap", "NominationFailed"), [])
        for new in self.cluster.items(NODES):
            self.assertEqual((new["spec"].get("unschedulable"), new["spec"].get("taints")), (None, None))

    def test_a_replacements_room_is_held_for_its_pods(self):
        self.rolls_past_a_backlog(self.chart_account)

    def test_stock_rights_are_enough_to_hold_it(self):
        self.use_crd(None)
        self.rolls_past_a_backlog(self.cluster.account(load(DATA / "stock-rbac.yaml")))


class ControlTest(DrainTest):
    def fill(self, *sizes):
        """A node for each size, with one pod of that many cores. A pod may move, and is named as its first node."""
        self.start_with_old_nodes(len(sizes))
        safe = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
        for name, cpu in zip(self.old, sizes):
            spec = workload(name, 1, cpu=cpu)["spec"]["template"]["spec"]
            spec |= {"nodeName": name, "terminationGracePeriodSeconds": 86400}
            metadata = {"name": name, "labels": {"app": name}, "annotations": safe}
            self.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        self.wait_for_size(nodes=len(sizes), pods=len(sizes))

    def test_a_restart_with_scale_down_off_stops_a_drain(self):
        self.fill("100m", "3")
        before = self.uids()
        first = self.start_autoscaler("--node-delete-delay-after-taint=1h")
        wait_for("a drain to begin", lambda: DRAINING in self.taints("old-0"))
        first.process.terminate()
        first.process.wait()
        self.assertIn(DRAINING, self.taints("old-0"))

        second = self.start_autoscaler("--scale-down-enabled=false")
        self.eventually(lambda: self.taints("old-0"), [])
        second.wait_for_loops()
        self.assertEqual((self.uids(), self.plugin.target()), (before, 2))

    def test_a_pod_that_never_ends_holds_up_no_other_drain_and_the_log_tells_all(self):
        self.fill("100m", "200m", "3")
        for name in self.old[:2]:
            self.cluster.patch(f"{PODS}/{name}", metadata={"finalizers": ["example.com/stuck"]})
            self.addCleanup(self.cluster.patch, f"{PODS}/{name}", metadata={"finalizers": None})
        autoscaler = self.start_autoscaler("--max-graceful-termination-sec=2", "--max-pod-eviction-time=3s")
        self.eventually(self.nodes, ["old-2"])
        for name in self.old[:2]:
            autoscaler.wait_for_log(f"info .*Pod default/{name}: evicted")
            autoscaler.wait_for_log(f"info .*Node {name}: asked the cloud to delete it")
